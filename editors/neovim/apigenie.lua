-- For Neovim 0.12. Save it as ~/.config/nvim/plugin/apigenie.lua.
local results
local function run(command, context)
  local client = vim.lsp.get_clients({ name = 'apigenie', bufnr = context.bufnr })[1]
  client:request('workspace/executeCommand', command, function(err, outcome)
    results = results and vim.api.nvim_buf_is_loaded(results) and results or vim.api.nvim_create_buf(false, true)
    vim.api.nvim_buf_set_lines(results, 0, -1, false, vim.split(err and err.message or outcome.text, '\n'))
    if vim.fn.bufwinid(results) < 0 then vim.api.nvim_open_win(results, false, { split = 'below' }) end
  end)
end

vim.lsp.config('apigenie', {
  cmd = { 'apigenie', 'lsp' },
  filetypes = { 'http' },
  init_options = { showsResults = true },
  commands = { ['apigenie.run'] = run },
  on_attach = function(client, bufnr)
    vim.lsp.completion.enable(true, client.id, bufnr)
    vim.lsp.codelens.enable(true, { bufnr = bufnr })
    vim.keymap.set('n', '<localleader>r', function()
      run({ command = 'apigenie.run', arguments = { { uri = vim.uri_from_bufnr(bufnr), line = vim.fn.line('.') } } }, { bufnr = bufnr })
    end, { buffer = bufnr, desc = 'Run the region at the cursor' })
  end,
})
vim.lsp.enable('apigenie')

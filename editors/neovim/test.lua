-- Uses apigenie.lua on the shop example, as a person would. TestNeovim runs it.
local function await(what, condition)
  assert(vim.wait(30000, condition, 10), 'never came: ' .. what)
end
local function keys(typed) vim.api.nvim_feedkeys(vim.keycode(typed), 'mtx', false) end
local function shown(text)
  await(text, function()
    local windows = vim.api.nvim_list_wins()
    return #windows == 2 and table.concat(vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(windows[2]), 0, -1, false), '\n'):find(text, 1, true) ~= nil
  end)
end

vim.cmd.edit('shop.http')
await('the server', function() return vim.fn.maparg('<localleader>r', 'n') ~= '' end)
local client = vim.lsp.get_clients()[1]
local line = vim.fn.search('"sku"')

local broken = '{"é😀": 1, "sku": "wrong"}'
vim.fn.setline(line, broken)
await('a diagnostic', function() return #vim.diagnostic.get(0) == 1 end)
local diagnostic = vim.diagnostic.get(0)[1]
assert(diagnostic.code == 'message.payload.invalid' and diagnostic.lnum == line - 1, vim.inspect(diagnostic))
assert(broken:sub(diagnostic.col + 1, diagnostic.end_col) == '"sku"', vim.inspect(diagnostic))

vim.fn.setline(line, '{"sku": "B-2", }')
keys('$')
local items = client:request_sync('textDocument/completion', vim.lsp.util.make_position_params(0, client.offset_encoding), 30000).result
assert(#items == 1, vim.inspect(items))
vim.lsp.util.apply_text_edits({ items[1].textEdit }, vim.api.nvim_get_current_buf(), client.offset_encoding)
keys('$i3<Esc>')
assert(vim.fn.getline(line) == '{"sku": "B-2", "quantity": 3}', vim.fn.getline(line))
await('a clean file', function() return #vim.diagnostic.get(0) == 0 end)

vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.title == 'Use the embedded broker' end })
await('the lenses', function()
  return vim.iter(vim.lsp.codelens.get({ bufnr = 0 })):any(function(each) return each.lens.command.title == 'Run (embedded broker)' end)
end)
keys('<localleader>r')
shown('{"accepted":true,"sku":"B-2"}')
vim.fn.search('^KAFKA')
vim.lsp.codelens.run()
shown('Shipment key "cust-1"')
assert(vim.bo.modified, 'what ran should not have been saved')
print('passed')

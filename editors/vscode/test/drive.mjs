// Drives apigenie.vsix in a real VS Code, through Chromium: npm run drive [-- SCREENSHOT.png]
// It needs apigenie, code-server and chromium on the PATH.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { chromium } from 'playwright-core';

const which = (name) => execFileSync('which', [name], { encoding: 'utf8' }).trim();
const home = fs.mkdtempSync(path.join(os.tmpdir(), 'drive'));
const shop = path.join(home, 'shop');
const write = (name, text) => {
  fs.mkdirSync(path.dirname(path.join(home, name)), { recursive: true });
  fs.writeFileSync(path.join(home, name), text);
};
fs.cpSync('../../examples/shop', shop, { recursive: true });
write('shop/http-client.env.json', '{"local": {}, "staging": {}}');
write('shop/markup.http', '# @spec none\n# @prompt word\nKAFKA a\ntopic: t\nkey: <b>{{word}}</b>\n\n<img src=x onerror=alert(1)>\n\n?? sent count == 2\n');
write('shop/waits.http', '# @spec none\n# @timeout 10m\n# @expect 1\nKAFKA a\nsubscribe: quiet?\n');
write('data/User/settings.json', JSON.stringify({
  'telemetry.telemetryLevel': 'off', 'update.mode': 'none', 'extensions.autoCheckUpdates': false, 'extensions.autoUpdate': false,
  'extensions.ignoreRecommendations': true, 'workbench.enableExperiments': false, 'json.schemaDownload.enable': false, 'chat.disableAIFeatures': true,
  'workbench.startupEditor': 'none', 'workbench.secondarySideBar.defaultVisibility': 'hidden', 'workbench.colorTheme': 'Default Light Modern',
  'security.workspace.trust.startupPrompt': 'never', 'editor.minimap.enabled': false, 'files.autoSave': 'off',
  'testing.automaticallyOpenTestResults': 'neverOpen', 'testing.automaticallyOpenPeekView': 'never',
}));
write('data/Machine/settings.json', JSON.stringify({ 'apigenie.path': which('apigenie') }));
// Another extension for .http files, whose grammar knows nothing of KAFKA.
write('extensions/other.zhttp-1.0.0/package.json', JSON.stringify({
  name: 'zhttp', publisher: 'other', version: '1.0.0', engines: { vscode: '*' },
  contributes: { languages: [{ id: 'http', extensions: ['.http'] }], ...(process.env.OTHER_GRAMMAR && { grammars: [{ language: 'http', scopeName: 'source.http', path: 'http.json' }] }) },
}));
write('extensions/other.zhttp-1.0.0/http.json', '{"scopeName": "source.http", "patterns": [{"match": "^#.*", "name": "comment"}]}');

const env = { ...process.env, XDG_CONFIG_HOME: home, XDG_DATA_HOME: home, EXTENSIONS_GALLERY: '{}' };
const folders = ['--user-data-dir', path.join(home, 'data'), '--extensions-dir', path.join(home, 'extensions')];
execFileSync('code-server', [...folders, '--install-extension', 'apigenie.vsix'], { env });
const flags = ['--bind-addr', '127.0.0.1:0', '--auth', 'none', '--disable-telemetry', '--disable-update-check', '--disable-proxy'];
const server = spawn('code-server', [...folders, ...flags], { env, detached: true, stdio: ['ignore', 'pipe', 'inherit'] });
const url = await new Promise((resolve, reject) => {
  server.stdout.on('data', (line) => /http:\/\/127\S+/.test(line) && resolve(/http:\/\/127\S+/.exec(line)[0]));
  server.on('exit', reject);
});
const browser = await chromium.launch({
  executablePath: which('chromium'),
  args: ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
});
const page = await browser.newPage({ viewport: { width: 1200, height: 680 } });
page.setDefaultTimeout(20_000);

const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const click = (selector, hasText) => page.locator(selector, { hasText }).first().click();
const panel = page.frameLocator('iframe.webview').frameLocator('#active-frame');
const seeInPanel = (text) => panel.getByText(text).first().waitFor();
async function palette(typed, row) {
  await page.keyboard.press('F1');
  await page.locator('.quick-input-box input').fill(typed);
  await click('.quick-input-list .monaco-list-row', row);
}
async function step(name, work) {
  await work();
  console.log('ok', name);
}

try {
  await step('a folder that is not trusted gets highlighting, and no server', async () => {
    await page.goto(`${url}?folder=${shop}`);
    await click('.explorer-item', 'shop.http');
    await see('.view-line span span:not(.mtk1)', /^\?\?$/);
    await click('.statusbar-item', 'Real brokers');
    await see('.notification-list-item', 'needs a trusted workspace');
    assert.equal(await page.locator('.codelens-decoration').count(), 0);
  });
  await step('trust brings the lenses', async () => {
    await click('.statusbar-item', 'Restricted Mode');
    await page.getByRole('button', { name: /^Trust/ }).first().click();
    await see('.workspace-trust-editor', 'You trust this folder');
    await page.locator('.monaco-modal-editor-block .codicon-close').first().click();
    await see('.codelens-decoration', 'Run file');
    await palette('>Notifications: Clear All', 'Clear All');
  });
  await step('the environment and the broker are picked', async () => {
    await click('.statusbar-item', 'Default environment');
    await click('.quick-input-list .monaco-list-row', 'local');
    await click('.statusbar-item', 'Real brokers');
    await see('.codelens-decoration', 'Run (local, embedded broker)');
  });
  await step('the Test Explorer runs a file', async () => {
    await palette('>Testing: Focus on Test Explorer', 'Test Explorer');
    await see('.test-explorer .monaco-list-row', 'markup.http'); // which moves the row below it
    await page.locator('.test-explorer .monaco-list-row', { hasText: 'shop.http' }).hover();
    await page.locator('.test-explorer .monaco-list-row', { hasText: 'shop.http' }).getByLabel('Run Test').click();
    await seeInPanel('trackingId');
    await page.locator('.test-explorer .monaco-list-row[aria-label*="shop.http (Passed)"]').waitFor();
    await click('.test-explorer .monaco-list-row .monaco-tl-twistie.collapsed:below(:text("markup.http"))');
  });
  await step('a lens runs a region, and the panel shows its records', async () => {
    await click('.codelens-decoration a', /^Run \(/);
    await panel.getByText('trackingId').waitFor({ state: 'detached' });
    for (const text of [/shop\.confirmations\[\d\]@1/, 'cust-1', 'correlationId', '"accepted": true']) {
      await seeInPanel(text);
    }
  });
  await step('typing gets a diagnostic and a completion from the contract', async () => {
    await click('.view-line', '"sku"');
    await page.keyboard.press('End');
    await page.keyboard.press('ArrowLeft');
    await page.keyboard.press('ArrowLeft');
    await page.keyboard.type('x');
    await page.locator('.squiggly-error').first().waitFor({ state: 'attached' });
    await page.keyboard.press('ArrowRight');
    await page.keyboard.type(', ');
    await see('.suggest-widget .monaco-list-row', '"quantity"');
    if (process.argv[2]) {
      await page.screenshot({ path: process.argv[2] });
    }
    await page.keyboard.press('Escape');
  });
  await step('a prompt is answered, and markup in a record stays text', async () => {
    await palette('markup.http', 'markup.http');
    await see('.view-line', 'onerror');
    await palette('>apigenie: Run the File', 'Run the File');
    await see('.quick-input-title', 'word');
    await page.keyboard.type('typed\n');
    for (const text of ['<img src=x onerror=alert(1)>', '<b>typed</b>', 'assert.failed']) {
      await seeInPanel(text);
    }
    assert.equal(await panel.locator('img').count(), 0);
    await page.locator('.test-explorer .monaco-list-row[aria-label*="markup.http (Failed)"]').waitFor();
  });
  await step('a run shows its progress, and is cancelled', async () => {
    await palette('waits.http', 'waits.http');
    await see('.view-line', 'quiet');
    await palette('>apigenie: Run the Region', 'Run the Region');
    await see('.statusbar-item', 'line 4');
    await palette('>Test: Cancel Test Run', 'Cancel Test Run');
    await seeInPanel('interrupted');
  });
} catch (error) {
  await page.screenshot({ path: path.join(os.tmpdir(), 'drive-failure.png') });
  fs.cpSync(path.join(home, 'data/logs'), path.join(os.tmpdir(), 'drive-logs'), { recursive: true });
  throw error;
} finally {
  await browser.close();
  process.kill(-server.pid);
  await once(server, 'exit');
  fs.rmSync(home, { recursive: true, maxRetries: 5 });
}

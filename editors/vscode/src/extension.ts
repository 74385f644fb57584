import * as vscode from 'vscode';
import { LanguageClient } from 'vscode-languageclient/node';
import { Choices } from './choices';
import type { Question, Target } from './protocol';
import { Tests } from './tests';

let running: { client: LanguageClient; tests: Tests } | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const choices = new Choices(context.workspaceState);
  // In turn, since granting trust also changes the settings, and two clients cannot register the same command.
  let latest = Promise.resolve();
  const restart = () => (latest = latest.then(deactivate, deactivate).then(() => start(choices)));
  const command = (name: string, act: (server: NonNullable<typeof running>, editor: vscode.TextEditor) => Promise<void>) =>
    vscode.commands.registerCommand(`apigenie.${name}`, async () => {
      const editor = vscode.window.activeTextEditor;
      if (running && editor?.document.languageId === 'http') {
        return act(running, editor);
      }
      const lack = running ? 'an .http file in the editor' : vscode.workspace.isTrusted ? 'the apigenie program' : 'a trusted workspace';
      void vscode.window.showErrorMessage(`This needs ${lack}.`);
    });
  context.subscriptions.push(
    choices,
    command('runRegion', ({ tests }, { document, selection }) => tests.runTarget({ uri: document.uri.toString(), line: selection.active.line + 1 })),
    command('runFile', ({ tests }, { document }) => tests.runTarget({ uri: document.uri.toString() })),
    command('pickEnvironment', ({ client }, { document }) => choices.pickEnvironment(client, document)),
    command('switchBroker', () => choices.switchBroker()),
    vscode.commands.registerCommand('apigenie.restart', restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration('apigenie') && restart()),
  );
  await restart();
}

async function start(choices: Choices): Promise<void> {
  if (!vscode.workspace.isTrusted) {
    return;
  }
  const settings = vscode.workspace.getConfiguration('apigenie');
  const server = { command: settings.get('path', 'apigenie'), args: ['lsp', ...settings.get<string[]>('arguments', [])] };
  const client = new LanguageClient('apigenie', 'apigenie', server, {
    documentSelector: ['file', 'untitled'].map((scheme) => ({ language: 'http', scheme })),
    // A function, so that a server that is started again gets the choices of that time.
    initializationOptions: () => ({ ...choices.current, showsResults: true, prompts: true, hasControls: true }),
    middleware: {
      executeCommand: (name, args, next) => (name === 'apigenie.run' ? running?.tests.runTarget(args[0] as Target) : next(name, args)),
    },
  });
  client.onRequest('apigenie/prompt', async ({ name, description, hidden }: Question) => {
    return (await vscode.window.showInputBox({ title: description || name, password: hidden, ignoreFocusOut: true })) ?? null;
  });
  try {
    await client.start();
    running = { client, tests: new Tests(client) };
  } catch {
    void vscode.window.showErrorMessage('apigenie could not be started. Put it on your PATH, or set apigenie.path.');
  }
}

export async function deactivate(): Promise<void> {
  const ending = running;
  running = undefined;
  ending?.tests.dispose();
  await ending?.client.dispose();
}

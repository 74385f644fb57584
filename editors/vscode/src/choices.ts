import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import type { Choice } from './protocol';

/** The environment and the broker, which the status bar shows and the workspace remembers. */
export class Choices implements vscode.Disposable {
  private readonly environment = vscode.window.createStatusBarItem('environment', vscode.StatusBarAlignment.Left);
  private readonly broker = vscode.window.createStatusBarItem('broker', vscode.StatusBarAlignment.Left);
  private readonly following = vscode.window.onDidChangeActiveTextEditor(() => this.show());

  constructor(private readonly state: vscode.Memento) {
    Object.assign(this.environment, { name: 'apigenie environment', command: 'apigenie.pickEnvironment' });
    Object.assign(this.broker, { name: 'apigenie broker', command: 'apigenie.switchBroker' });
    this.show();
  }

  get current(): Choice {
    return this.state.get('choice', { environment: '', embedded: false });
  }

  async pickEnvironment(client: LanguageClient, document: vscode.TextDocument): Promise<void> {
    const textDocument = { uri: document.uri.toString() };
    const { available } = await client.sendRequest<{ available: string[] }>('apigenie/environments', { textDocument });
    const own = { label: 'Default', description: 'what apigenie.yaml names, if anything', environment: '' };
    const items = [own, ...available.map((name) => ({ label: name, environment: name }))];
    const picked = await vscode.window.showQuickPick(items, { placeHolder: 'The environment to run in' });
    if (picked) {
      await this.set({ environment: picked.environment });
    }
  }

  switchBroker(): Promise<void> {
    return this.set({ embedded: !this.current.embedded });
  }

  private async set(change: Partial<Choice>): Promise<void> {
    await this.state.update('choice', await vscode.commands.executeCommand<Choice>('apigenie.choose', change));
    this.show();
  }

  private show(): void {
    const { environment, embedded } = this.current;
    this.environment.text = `$(globe) ${environment || 'Default environment'}`;
    this.broker.text = `$(server) ${embedded ? 'Embedded broker' : 'Real brokers'}`;
    const applies = vscode.window.activeTextEditor?.document.languageId === 'http';
    for (const item of [this.environment, this.broker]) {
      item[applies ? 'show' : 'hide']();
    }
  }

  dispose(): void {
    vscode.Disposable.from(this.environment, this.broker, this.following).dispose();
  }
}

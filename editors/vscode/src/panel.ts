import * as vscode from 'vscode';

/** Shows the latest result. The server escapes the page, and no script may run in it. */
export class Panel implements vscode.Disposable {
  private view: vscode.WebviewPanel | undefined;

  show(html: string): void {
    if (!this.view) {
      const beside = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
      this.view = vscode.window.createWebviewPanel('apigenie.response', 'Response', beside, {
        enableScripts: false,
        enableFindWidget: true,
        localResourceRoots: [],
      });
      this.view.onDidDispose(() => (this.view = undefined));
    }
    this.view.webview.html = html;
    this.view.reveal(undefined, true);
  }

  dispose(): void {
    this.view?.dispose();
  }
}

import * as vscode from 'vscode';
import { ExecuteCommandRequest, type LanguageClient } from 'vscode-languageclient/node';
import { Panel } from './panel';
import type { Finding, Outcome, Result, Target, Test } from './protocol';

const requestFiles = '**/*.{http,rest}';

/** Lists the regions in the Test Explorer. Every run goes through here, so its marks are always the latest. */
export class Tests implements vscode.Disposable {
  private readonly controller = vscode.tests.createTestController('apigenie', 'apigenie');
  private readonly targets = new WeakMap<vscode.TestItem, Target>();
  private readonly panel = new Panel();
  private readonly edits = new Map<string, NodeJS.Timeout>();
  private readonly owned: vscode.Disposable;

  constructor(private readonly client: LanguageClient) {
    this.controller.createRunProfile('Run', vscode.TestRunProfileKind.Run, (request) => this.runRequest(request), true);
    this.controller.resolveHandler = async () => {
      for (const uri of await vscode.workspace.findFiles(requestFiles, '**/node_modules/**')) {
        await this.list(uri);
      }
    };
    const watcher = vscode.workspace.createFileSystemWatcher(requestFiles);
    const follow = (document: vscode.TextDocument) => isRequestFile(document) && this.listSoon(document.uri);
    vscode.workspace.textDocuments.forEach(follow);
    this.owned = vscode.Disposable.from(
      this.controller,
      this.panel,
      watcher,
      watcher.onDidCreate((uri) => this.listSoon(uri)),
      watcher.onDidChange((uri) => this.listSoon(uri)),
      watcher.onDidDelete((uri) => this.controller.items.delete(uri.toString())),
      vscode.workspace.onDidOpenTextDocument(follow),
      vscode.workspace.onDidCloseTextDocument(follow),
      vscode.workspace.onDidChangeTextDocument((change) => follow(change.document)),
    );
  }

  /** Runs what a lens or a command names. */
  async runTarget(target: Target): Promise<void> {
    const uri = vscode.Uri.parse(target.uri);
    const file = uri.scheme === 'file' ? await this.list(uri) : undefined;
    const line = (target.line ?? 0) - 1;
    const item = line < 0 ? file : childrenOf(file).findLast((child) => child.range!.start.line <= line);
    await this.run(new vscode.TestRunRequest(item ? [item] : [], undefined, undefined, false, true), [{ item, target }]);
  }

  private listSoon(uri: vscode.Uri): void {
    clearTimeout(this.edits.get(uri.toString()));
    this.edits.set(uri.toString(), setTimeout(() => void this.list(uri), 300));
  }

  /** Brings a file's items up to date. One that cannot be read, or has nothing to run, has none. */
  private async list(uri: vscode.Uri): Promise<vscode.TestItem | undefined> {
    const id = uri.toString();
    const tests = await this.client.sendRequest<Test[]>('apigenie/regions', { textDocument: { uri: id } }).catch(() => []);
    if (tests.length === 0) {
      this.controller.items.delete(id);
      return undefined;
    }
    const file = this.controller.items.get(id) ?? this.controller.createTestItem(id, vscode.workspace.asRelativePath(uri), uri);
    this.controller.items.add(file);
    this.targets.set(file, { uri: id });
    const seen = new Map<string, number>();
    file.children.replace(
      tests.map((test) => {
        seen.set(test.title, (seen.get(test.title) ?? 0) + 1);
        const key = `${seen.get(test.title)} ${test.title}`;
        const item = file.children.get(key) ?? this.controller.createTestItem(key, test.title, uri);
        item.range = this.client.protocol2CodeConverter.asRange(test.range);
        this.targets.set(item, test.target);
        return item;
      }),
    );
    return file;
  }

  private async runRequest(request: vscode.TestRunRequest): Promise<void> {
    const asked = request.include ?? [...this.controller.items].map(([, file]) => file).sort((a, b) => a.id.localeCompare(b.id));
    const isWanted = (item: vscode.TestItem) => !request.exclude?.includes(item);
    for (const id of new Set(asked.map((item) => (item.parent ?? item).id))) {
      await this.list(vscode.Uri.parse(id));
    }
    const items = asked.filter(isWanted).flatMap((item) => (childrenOf(item).every(isWanted) ? [item] : childrenOf(item).filter(isWanted)));
    await this.run(request, items.map((item) => ({ item, target: this.targets.get(item)! })));
  }

  private async run(request: vscode.TestRunRequest, jobs: { item: vscode.TestItem | undefined; target: Target }[]): Promise<void> {
    const run = this.controller.createTestRun(request);
    for (const { item, target } of jobs) {
      if (run.token.isCancellationRequested) {
        break;
      }
      const items = item?.parent ? [item] : childrenOf(item);
      items.forEach((each) => run.started(each));
      try {
        const command = { command: 'apigenie.run', arguments: [target] };
        const outcome: Outcome = await this.client.sendRequest(ExecuteCommandRequest.type, command, run.token);
        run.appendOutput(outcome.text.replaceAll('\n', '\r\n'));
        this.mark(run, items, outcome.report.regions);
        this.panel.show(outcome.html);
      } catch (error) {
        if (run.token.isCancellationRequested) {
          items.forEach((each) => run.skipped(each));
          break;
        }
        const message = error instanceof Error ? error.message : String(error);
        items.forEach((each) => run.errored(each, new vscode.TestMessage(message)));
        void vscode.window.showErrorMessage(message);
      }
    }
    run.end();
  }

  /** Counts trouble that is no item's own, such as a mock's or a mistake in the file, against each of them. */
  private mark(run: vscode.TestRun, items: vscode.TestItem[], results: Result[]): void {
    const isOf = (item: vscode.TestItem, result: Result) =>
      result.line === this.targets.get(item)?.line && vscode.Uri.file(result.file).fsPath === item.uri?.fsPath;
    const others = results.filter((result) => result.status !== 'passed' && result.status !== 'skipped' && !items.some((item) => isOf(item, result)));
    for (const item of items) {
      const own = [...results.filter((result) => isOf(item, result)), ...others];
      const has = (status: Result['status']) => own.some((result) => result.status === status);
      const duration = own.reduce((sum, result) => sum + result.durationMs, 0);
      const messages = own.flatMap((result) => result.findings.filter((finding) => finding.severity === 'error').map(messageOf));
      if (has('error')) {
        run.errored(item, messages, duration);
      } else if (has('failed')) {
        run.failed(item, messages, duration);
      } else if (has('passed')) {
        run.passed(item, duration);
      } else {
        run.skipped(item);
      }
    }
  }

  dispose(): void {
    this.edits.forEach((timer) => clearTimeout(timer));
    this.owned.dispose();
  }
}

function isRequestFile(document: vscode.TextDocument): boolean {
  return document.languageId === 'http' && document.uri.scheme === 'file';
}

function childrenOf(item: vscode.TestItem | undefined): vscode.TestItem[] {
  return [...(item?.children ?? [])].map(([, child]) => child).sort((a, b) => a.range!.start.compareTo(b.range!.start));
}

function messageOf(finding: Finding): vscode.TestMessage {
  const message = new vscode.TestMessage(finding.message);
  if (finding.file && finding.line > 0) {
    message.location = new vscode.Location(vscode.Uri.file(finding.file), new vscode.Position(finding.line - 1, 0));
  }
  return message;
}

// What apigenie lsp adds to the Language Server Protocol.
import type { Range } from 'vscode-languageclient/node';

/** A region, or without a line the whole file. */
export interface Target {
  uri: string;
  line?: number;
  check?: number;
}

export interface Choice {
  environment: string;
  embedded: boolean;
}

export interface Test {
  title: string;
  range: Range;
  target: Target;
}

export interface Question {
  name: string;
  description: string;
  hidden: boolean;
}

export interface Finding {
  severity: 'error' | 'warning' | 'info';
  message: string;
  file?: string;
  line: number;
}

export interface Result {
  file: string;
  line: number;
  status: 'passed' | 'failed' | 'error' | 'skipped';
  durationMs: number;
  findings: Finding[];
}

export interface Outcome {
  report: { regions: Result[] };
  text: string;
  html: string;
}

// The names of golden files. A stem is the path up to the ending.

export const GOLDEN_INPUT = /^(?<stem>.*)\.in\.yaml$/;
export const GOLDEN_OUTPUT = /^(?<stem>.*)\.(?<version>[^./\\]+)\.out\.yaml$/;
export const GOLDEN_REFUSAL = /\.refused\.yaml$/;

export function isGoldenFile(path: string): boolean {
  return [GOLDEN_INPUT, GOLDEN_OUTPUT, GOLDEN_REFUSAL].some((name) => name.test(path));
}

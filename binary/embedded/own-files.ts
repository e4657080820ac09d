// Takes the place of src/own-files.ts.
import { getAsset } from 'node:sea';

export const OWN_FOLDER: string | undefined = undefined;

export function readOwnFile(path: string): string {
  return getAsset(path, 'utf8');
}

export function ownFilesIn(path: string): string[] {
  const files = JSON.parse(getAsset('files.json', 'utf8')) as string[];
  return files.filter((file) => file.startsWith(`${path}/`));
}

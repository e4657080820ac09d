import { decodeText, encodeLike } from './text.js';

/** A text file whose new content keeps its encoding and line ends. */
export class TextFile {
  readonly path: string;
  /** With `\n` for every line end, and no byte order mark. */
  readonly text: string;
  /** As they were read. */
  readonly bytes: Buffer;

  constructor(path: string, bytes: Buffer) {
    this.path = path;
    this.bytes = bytes;
    this.text = decodeText(bytes, path).replace(/\r\n?/g, '\n');
  }

  /** Text in this file's encoding and line ends. Where those are mixed, each unchanged line keeps its own. */
  encode(text: string): Buffer {
    const oldLines = [...decodeText(this.bytes, this.path).matchAll(/([^\r\n]*)(\r\n?|\n)/gy)];
    const endings = new Map<string, string[]>();
    for (const [, line = '', ending = ''] of oldLines) {
      if (!endings.has(line)) endings.set(line, []);
      endings.get(line)?.push(ending);
    }
    const usual = oldLines[0]?.[2] ?? '\n';
    const ended = text.replace(/([^\n]*)\n/gy, (_, line: string) => line + (endings.get(line)?.shift() ?? usual));
    return encodeLike(this.bytes, ended);
  }
}

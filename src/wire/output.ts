export type Part = string | Uint8Array;

const BLOCK_BYTES = 256 << 10;

export function lengthOf(parts: readonly Part[]): number {
  return parts.reduce((sum, part) => sum + Buffer.byteLength(part), 0);
}

/** Gathers a reply in blocks, so that a large one never exists as one string. */
export class Output {
  readonly #blocks: Buffer[] = [];
  #pending: Part[] = [];
  #pendingBytes = 0;
  length = 0;

  add(parts: readonly Part[], length = lengthOf(parts)): void {
    for (const part of parts) this.#pending.push(part);
    this.#pendingBytes += length;
    this.length += length;
    if (this.#pendingBytes >= BLOCK_BYTES) this.#flush();
  }

  /** All that was added, between these two. */
  enclose(head: Part, tail: Part): Buffer[] {
    if (this.#blocks.length > 0) this.#blocks.unshift(Buffer.from(head));
    else {
      this.#pending.unshift(head);
      this.#pendingBytes += Buffer.byteLength(head);
    }
    this.add([tail]);
    if (this.#pendingBytes > 0) this.#flush();
    return this.#blocks;
  }

  #flush(): void {
    const block = Buffer.allocUnsafe(this.#pendingBytes);
    let at = 0;
    for (const part of this.#pending) {
      if (typeof part === 'string') at += block.write(part, at);
      else block.set(part, (at += part.length) - part.length);
    }
    this.#blocks.push(block);
    this.#pending = [];
    this.#pendingBytes = 0;
  }
}

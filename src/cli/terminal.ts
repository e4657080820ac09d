import { styleText } from 'node:util';
import { InvalidArgumentError, Option } from 'commander';

const ERASE_REST_OF_LINE = '\x1b[K';

/** Colour for stdout: on a terminal or with FORCE_COLOR, and never with NO_COLOR. */
export function paint(style: 'bold' | 'dim' | 'red' | 'green' | 'yellow', text: string): string {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  const isWanted = FORCE_COLOR ? !/^(0|false)$/.test(FORCE_COLOR) : process.stdout.isTTY && TERM !== 'dumb';
  // Whether `styleText` makes this decision itself depends on the version of Node.
  return isWanted && !NO_COLOR ? styleText(style, text, { validateStream: false }) : text;
}

/** Progress on stderr: one line that is redrawn on a terminal, and a line now and then in a log. */
export class StatusLine {
  #said = '';
  #count = '';
  #shownAt = performance.now();

  say(text: string): void {
    if (text === this.#said) return;
    this.end();
    this.#said = text;
    console.error(text);
    this.#shownAt = performance.now();
  }

  count(done: number, total: number | undefined, what = ''): void {
    this.#count = `  ${what && `${what}: `}${done}${total === undefined ? '' : ` of ${total}`} done`;
    if (performance.now() - this.#shownAt < (process.stderr.isTTY ? 100 : 5000)) return;
    this.#shownAt = performance.now();
    process.stderr.write(process.stderr.isTTY ? `\r${this.#count}${ERASE_REST_OF_LINE}` : `${this.#count}\n`);
  }

  /** Erases the line, for work that ends with a report of its own. */
  clear(): void {
    if (this.#count && process.stderr.isTTY) process.stderr.write(`\r${ERASE_REST_OF_LINE}`);
    this.#count = '';
  }

  end(): void {
    if (this.#count)
      process.stderr.write(process.stderr.isTTY ? `\r${this.#count}${ERASE_REST_OF_LINE}\n` : `${this.#count}\n`);
    this.#count = '';
  }
}

export function formatOption(): Option {
  const option = new Option('--format <format>', 'github and sarif put the findings on a pull request');
  return option.choices(['text', 'github', 'sarif']).default('text').conflicts('json');
}

export function positiveInteger(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number, 1 or more.');
}

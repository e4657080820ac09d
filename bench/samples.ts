import { median } from './load.js';

export interface Ratio {
  readonly median: number;
  readonly least: number;
  readonly most: number;
}

/** Measurements by row and server, one for each round. */
export class Samples {
  readonly rows = new Map<string, Map<string, number[]>>();

  add(row: string, name: string, value: number): void {
    const cells = this.rows.get(row) ?? new Map<string, number[]>();
    this.rows.set(row, cells.set(name, [...(cells.get(name) ?? []), value]));
    if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${name}: ${row}`);
  }

  /** Each round is divided by the peer's value in the same round, so that drift in the machine cancels out. */
  ratio(row: string, name: string): Ratio | undefined {
    const [values, peer] = [name, 'peer'].map((each) => this.rows.get(row)?.get(each));
    const ratios = peer && values?.map((value, round) => value / peer[round]!);
    return ratios && { median: median(ratios), least: Math.min(...ratios), most: Math.max(...ratios) };
  }

  /** As Markdown. */
  table(): string {
    const names = [...new Set([...this.rows.values()].flatMap((cells) => [...cells.keys()]))];
    const cell = (row: string, name: string): string => {
      const [values, ratio] = [this.rows.get(row)!.get(name), name === 'peer' ? undefined : this.ratio(row, name)];
      const spread = ratio && ` = **${ratio.median.toFixed(2)}** (${ratio.least.toFixed(2)}–${ratio.most.toFixed(2)})`;
      return values ? `${Number(median(values).toPrecision(3))}${spread ?? ''}` : '';
    };
    const rows = [...this.rows.keys()].map((row) => [row, ...names.map((name) => cell(row, name))]);
    return [['', ...names], ['---', ...names.map(() => '---')], ...rows]
      .map((cells) => `| ${cells.join(' | ')} |`)
      .join('\n');
  }
}

import type { Samples } from './samples.js';

const [LEFT, WIDTH, ROW, TOP] = [270, 400, 34, 44];
const COLOURS = { functions: '#2f6fdd', rules: '#18a189' };

/** An SVG of crdshift's CPU as a ratio to the peer's, with its spread. A bar past 1.1 is cut, and its label gives the full value. */
export function drawChart(samples: Samples): string {
  const rows = [...samples.rows.keys()].filter((row) => row.includes('CPU') && samples.ratio(row, 'rules'));
  const x = (ratio: number): string => (LEFT + Math.min(ratio, 1.1) * WIDTH).toFixed(1);
  const bottom = TOP + rows.length * ROW;
  const bars = rows.flatMap((row, index) => [
    `<text x="${LEFT - 8}" y="${TOP + index * ROW + 17}" text-anchor="end">${row.replace(/:.*/, '')}</text>`,
    ...Object.entries(COLOURS).map(([name, colour], place) => {
      const ratio = samples.ratio(row, name);
      if (!ratio) return '';
      const { median, least, most } = ratio;
      const y = TOP + index * ROW + place * 13;
      const bar = `<path d="M${LEFT} ${y + 6}H${x(median)}" stroke="${colour}" stroke-width="11"/>`;
      const spread = `<path d="M${x(least)} ${y + 6}H${x(most)}" stroke="#222"/>`;
      return `${bar}${spread}<text x="${x(most + 0.015)}" y="${y + 10}" font-size="10">${median.toFixed(2)}</text>`;
    }),
  ]);
  const legend = Object.entries(COLOURS).map(
    ([name, colour], place) => `<text x="${LEFT + place * 110}" y="30" fill="${colour}">■ with ${name}</text>`,
  );
  return `<svg xmlns="http://www.w3.org/2000/svg" width="760" height="${bottom + 10}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="#fff"/>
<path d="M${x(1)} ${TOP - 6}V${bottom}" stroke="#888" stroke-dasharray="4"/>
<text x="${x(1)}" y="30" text-anchor="middle">controller-runtime = 1</text>
${[...legend, ...bars].join('\n')}
</svg>
`;
}

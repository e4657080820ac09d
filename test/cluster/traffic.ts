import { setTimeout as sleep } from 'node:timers/promises';
import { FIELDS, widget, widgetsPath } from './widgets.js';

type Send = (method: string, path: string, body?: unknown) => Promise<{ code: number; body: any; text: string }>;

let made = 0;

/** Writes through each version and reads through the others, with no retries, until it is stopped. */
export function startTraffic(send: Send, group: string, versions: string[], pause = 10) {
  const tally = { requests: 0, failures: [] as string[] };
  let running = true;

  async function expectAmount(method: string, version: string, name: string, amount: number, body?: unknown) {
    const path = widgetsPath(group, version) + (method === 'POST' ? '' : `/${name}`);
    const reply = await send(method, path, body).catch((error) => ({ code: 0, body: undefined, text: String(error) }));
    tally.requests++;
    if (reply.code < 300 && reply.body?.spec?.[FIELDS[version]!] === amount) return;
    tally.failures.push(`${new Date().toISOString()} ${method} ${path}: ${reply.code} ${reply.text.slice(0, 400)}`);
  }

  const clients = versions.map(async (own) => {
    const name = `traffic-${process.pid}-${made++}`;
    await expectAmount('POST', own, name, 0, widget(group, own, name, 0));
    for (let amount = 1; running; amount++) {
      await expectAmount('PATCH', own, name, amount, { spec: { [FIELDS[own]!]: amount } });
      for (const other of versions) if (other !== own) await expectAmount('GET', other, name, amount);
      await sleep(pause);
    }
    await send('DELETE', `${widgetsPath(group, own)}/${name}`);
  });

  return {
    tally,
    stop: async () => {
      running = false;
      await Promise.all(clients);
      return tally;
    },
  };
}

import { afterEach, describe, expect, it, vi } from 'vitest';
import { readIdentity, renew } from '../../src/attach/identity.js';
import { leafOutliving } from '../pki/support.js';

const host = 'widgets.hooks.svc';
const DAY = 86_400_000;
const lifetimes = { certificate: 30 * DAY, authority: 300 * DAY };
const now = Date.now();
const files = await renew({}, host, lifetimes, now);
const other = await renew({}, host, lifetimes, now);

describe('renewing', () => {
  afterEach(() => void vi.useRealTimers());

  it('changes nothing for two thirds of a life, whatever lifetime a replica is set to', async () => {
    expect(await renew(files, host, { certificate: 999 * DAY, authority: DAY }, now + 19.9 * DAY)).toBe(files);
  });

  it.each([
    ['it is due', files, host, 20.1],
    ['it has expired', files, host, 31],
    ['the host has changed', files, 'other.hooks.svc', 0],
    ['its key is gone', { ...files, 'tls.key': '' }, host, 0],
    ['another CA signed it', { ...files, 'tls.crt': other['tls.crt'], 'tls.key': other['tls.key'] }, host, 0],
  ])('issues a certificate under the same CA when %s', async (_, before, name, days) => {
    vi.setSystemTime(now + days * DAY);
    const after = await renew(before, name, lifetimes);
    expect(after['ca.crt']).toBe(files['ca.crt']);
    expect(after['tls.crt']).not.toBe(before['tls.crt']);
    expect(readIdentity(after, name, '').expiry).toBeCloseTo(now + (days + 30) * DAY, -4);
  });

  it.each([
    ['it is due', files, 200.1],
    ['its key is not its own', { ...files, 'ca.key': other['ca.key'] }, 0],
  ])('issues a CA when %s', async (_, before, days) => {
    vi.setSystemTime(now + days * DAY);
    const after = await renew(before, host, lifetimes);
    expect(after['ca.crt']).not.toBe(files['ca.crt']);
    expect(readIdentity(after, host, '').authorities.join()).toBe(after['ca.crt']);
  });

  it('never lets a certificate outlive its CA', async () => {
    const issued = await renew({}, host, { certificate: 30 * DAY, authority: DAY }, now);
    expect(readIdentity(issued, host, '').expiry).toBeCloseTo(now + DAY, -4);
  });
});

describe('reading an identity', async () => {
  it.each([
    ['are not a certificate and its key', {}],
    ['are not a certificate and its key', { ...files, 'tls.key': other['tls.key'] }],
    [`is not valid for ${host}`, await renew({}, 'other.hooks.svc', lifetimes)],
    ['expired on', await renew({}, host, lifetimes, now - 31 * DAY)],
    ['is not valid until', await renew({}, host, lifetimes, now + DAY)],
    ['was not signed by a CA in ca.crt', { ...files, 'ca.crt': other['ca.crt'] }],
  ])('refuses files that the apiserver would: %s', (message, bad) => {
    expect(() => readIdentity(bad, host, 'Secret a/b')).toThrow(
      expect.objectContaining({ where: 'Secret a/b', message: expect.stringContaining(message) }),
    );
  });

  it('takes the earliest expiry in the chain, and refuses a valid certificate whose CA has expired', async () => {
    const outliving = await leafOutliving(host, now + 2 * DAY);
    const withoutCa = { 'tls.crt': outliving['tls.crt'] + outliving['ca.crt'], 'tls.key': outliving['tls.key'] };
    for (const each of [outliving, withoutCa])
      expect(readIdentity(each, host, '').expiry).toBeCloseTo(now + 2 * DAY, -4);
    const expired = await leafOutliving(host, now - DAY);
    expect(() => readIdentity(expired, host, '')).toThrow('tls.crt depends on a CA that expired on');

    // No peer looks at a certificate that is not on the way to its CA.
    const stray = expired['ca.crt'];
    const withStrays = { ...files, 'tls.crt': files['tls.crt'] + stray, 'ca.crt': stray + files['ca.crt'] };
    expect(readIdentity(withStrays, host, '').expiry).toBeCloseTo(now + 30 * DAY, -4);
  });

  it("publishes the chain's last certificate when there is no ca.crt", () => {
    const chained = { 'tls.crt': `${files['tls.crt']}${files['ca.crt']}`, 'tls.key': files['tls.key'] };
    expect(readIdentity(chained, host, '').authorities.join()).toBe(files['ca.crt']);
  });

  it('reads PEM with Windows line ends and text around it', () => {
    const saved = Object.fromEntries(
      Object.entries(files).map(([name, pem]) => [name, `Bag Attributes\n${pem}`.replaceAll('\n', '\r\n')]),
    );
    expect(readIdentity(saved, host, '').authorities.join()).toBe(files['ca.crt']);
  });
});

import { types } from 'node:util';
import { messageOf } from '../errors.js';
import { get, isList, narrowInteger, put, type Json, type Members } from '../json/value.js';
import { Refusal } from '../refusal.js';
import type { Context, Transform } from './step.js';

/** Far deeper than any real object, and far short of the call stack. */
const MAX_RESULT_DEPTH = 1000;

/** A step tried to change the value that it was given. */
export class InputChanged extends Refusal {}

/** Wraps an author's function, so that whatever it does or returns, the rest of the engine sees only JSON. */
export function guardFunction(authored: (value: never, context: Context) => unknown): Transform {
  return (value, { metadata }) => {
    try {
      freeze(metadata as Json);
      return copyAsJson(authored(freeze(value) as never, { metadata }), value, []);
    } catch (thrown) {
      throw refusalFor(thrown);
    }
  };
}

function refusalFor(thrown: unknown): Refusal {
  // A step may throw anything, even a value on which `instanceof` throws.
  const error = types.isNativeError(thrown) ? thrown : undefined;
  if (error instanceof Refusal) return error;
  const message = messageOf(thrown);
  // V8 has no code for a write to a frozen object.
  const isWrite = error instanceof TypeError && /read only|not extensible|Cannot (delete|add|remove)/.test(message);
  if (!isWrite) return new Refusal('step-failed', message, [], thrown);
  const cause = `the step changed its input (${message}); return a copy, as in { ...value }`;
  return new InputChanged('step-failed', cause, [], thrown);
}

/** Nothing else freezes these values, and this goes down to the leaves. So a frozen value needs no second look. */
function freeze(value: Json | undefined): Json | undefined {
  if (typeof value !== 'object' || Object.isFrozen(value)) return value;
  if (isList(value)) for (let index = 0; index < value.length; index++) freeze(value[index]);
  else for (const key in value) freeze(value[key]);
  return Object.freeze(value);
}

/** Copies a user's data as JSON, without its `undefined`s. Parts that are the same objects as in `known` are shared. */
export function copyAsJson(value: unknown, known: Json | undefined, path: (string | number)[]): Json | undefined {
  if (value === known || value === undefined || value === null) return value as Json | undefined;
  if (typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) return value as Json;
  if (typeof value === 'bigint') return narrowInteger(value);
  if (path.length > MAX_RESULT_DEPTH) {
    throw new Refusal('invalid-result', `the value is circular, or over ${MAX_RESULT_DEPTH} deep`, path.slice(0, 4));
  }

  const child = (key: string | number, member: unknown, knownMember: Json | undefined): Json | undefined => {
    path.push(key);
    const adopted = copyAsJson(member, knownMember, path);
    path.pop();
    return adopted;
  };
  if (Array.isArray(value)) {
    const items = value.map((item, index) => child(index, item, isList(known) ? known[index] : undefined));
    return items.filter((item) => item !== undefined);
  }
  if (!isPlainObject(value)) throw new Refusal('invalid-result', notJson(value), path);
  const members: Members = {};
  for (const key of Object.keys(value)) put(members, key, child(key, value[key], get(known, key)));
  return members;
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object') return false;
  const prototype = Object.getPrototypeOf(value) as object | null;
  // The second test admits objects of another realm, as some test runners make them.
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

function notJson(value: unknown): string {
  if (value instanceof Promise) {
    value.catch(() => {}); // Unhandled, its rejection would end the process.
    return 'the step returned a promise; steps must be synchronous';
  }
  const kind = typeof value === 'object' ? (value?.constructor?.name ?? 'class instance') : typeof value;
  return `${typeof value === 'number' ? value : `a ${kind}`} is not JSON; return plain objects, lists, text and numbers`;
}

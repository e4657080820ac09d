// AdmissionReview, which the apiserver sends only as JSON.
import { CrdshiftError } from '../errors.js';
import type { Decision, Write } from '../guard/write.js';
import { printable } from '../text/wording.js';
import type { FieldPath } from '../json/field.js';
import { parseJson, stringifyJson } from '../json/text.js';
import { get, isObject, type Json } from '../json/value.js';
import { checkObject, scanObject } from './object.js';
import { MAX_TEXT, Scanner } from './scanner.js';

const API_VERSION = 'admission.k8s.io/v1';
/** The objects lie in the review and its request. These two levels do not count towards `maxDepth`. */
const WRAPPERS = 2;
/** The apiserver cuts longer warnings once they take 4,096 characters together. */
const MAX_WARNING_LENGTH = 512;

export interface AdmissionRequest {
  readonly uid: string;
  /** `undefined` for what the guard does not judge: a delete, or a subresource other than `/status`. */
  readonly write: Write | undefined;
}

/** Parses only the members that the guard reads, and those only within the limits of a conversion's objects. */
export function readAdmissionReview(body: Buffer, maxDepth: number): AdmissionRequest {
  const scanner = new Scanner(body, maxDepth, WRAPPERS);
  const review: Record<string, string | undefined> = {};
  const request: Record<string, Json | undefined> = {};
  const readRequestMember = (key: string | undefined): void => {
    if (key === 'uid' || key === 'subResource') request[key] = scanner.readText();
    else if (key === 'object' || key === 'oldObject') request[key] = readObject(scanner, key);
    else if (key === 'options') request.fieldManager = readFieldManager(scanner);
    else scanner.skip();
  };
  scanner.readMembers((key) => {
    if (key === 'apiVersion' || key === 'kind') review[key] = scanner.readText();
    else if (key === 'request') scanner.readMembers(readRequestMember);
    else scanner.skip();
  });
  scanner.finish();

  if (review.kind !== 'AdmissionReview') throw invalid('kind must be AdmissionReview');
  if (review.apiVersion !== API_VERSION) throw invalid(`apiVersion must be ${API_VERSION}`);
  const { uid, object, oldObject, subResource = '', fieldManager } = request;
  if (typeof uid !== 'string' || !uid) throw invalid(`request.uid must be text of 1 to ${MAX_TEXT} bytes`);
  if (!isObject(object) || (subResource !== '' && subResource !== 'status')) return { uid, write: undefined };
  const write: Write = {
    object,
    oldObject: isObject(oldObject) ? oldObject : undefined,
    isStatus: subResource === 'status',
    fieldManager: fieldManager as string | undefined,
  };
  return { uid, write };
}

function readObject(scanner: Scanner, key: string): Json | undefined {
  const raw = scanObject(scanner);
  if (!raw.isObject) return undefined;
  const object = parseJson(checkObject(raw, `request.${key}`).bytes.toString());
  const isWhole = ['apiVersion', 'kind'].every((name) => typeof get(object, name) === 'string');
  if (!isWhole || !isObject(get(object, 'metadata')))
    throw invalid(`request.${key} needs an apiVersion, a kind and metadata`);
  return object;
}

function readFieldManager(scanner: Scanner): string | undefined {
  let fieldManager: string | undefined;
  scanner.readMembers((key) => {
    if (key === 'fieldManager') fieldManager = scanner.readText();
    else scanner.skip();
  });
  return fieldManager;
}

function invalid(cause: string): CrdshiftError {
  return new CrdshiftError('invalid-review', `not a usable AdmissionReview: ${cause}`);
}

export function writeAdmissionReview(uid: string, decision: Decision): Buffer {
  const { denial, deleted = [], metadata, conversion, warnings = [] } = decision;
  const replacements = [
    { op: 'add', path: '/metadata/annotations', value: metadata?.annotations },
    { op: 'add', path: '/metadata/managedFields', value: metadata?.managedFields },
    { op: 'add', path: '/spec/conversion', value: conversion },
  ].filter(({ value }) => value !== undefined);
  const operations = [...deleted.map((field) => ({ op: 'remove', path: pointerTo(field) })), ...replacements];
  const patch = operations.length > 0 && Buffer.from(stringifyJson(operations)).toString('base64');
  const response = {
    uid,
    allowed: !denial,
    status: denial && { code: 422, reason: 'Invalid', message: `${denial.message} [${denial.code}]` },
    ...(patch && { patchType: 'JSONPatch', patch }),
    // The apiserver drops a warning that has a control character.
    warnings: warnings.length > 0 ? warnings.map((text) => printable(text).slice(0, MAX_WARNING_LENGTH)) : undefined,
  };
  return Buffer.from(`${JSON.stringify({ apiVersion: API_VERSION, kind: 'AdmissionReview', response })}\n`);
}

function pointerTo(field: FieldPath): string {
  return field.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

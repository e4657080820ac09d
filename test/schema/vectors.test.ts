// fixtures/vectors.jsonl records what kube-apiserver v1.34.3 answered to a dry-run create of each object.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { compileSchema } from '../../src/schema/compile.js';
import { parseJson } from '../../src/json/text.js';

const lines = readFileSync(new URL('fixtures/vectors.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n');
const vectors = lines.map((line) => parseJson(line) as any);

/** Their verdict turns on writing 1 as `1.0`, which no parsed value records. docs/schemas.md lists this. */
const SPELLED_AS_FLOAT = ['bounds/multiple-fraction/4', 'list-type/set-integer/3', 'cel/integer-spelled-as-float/1'];

test.each([...new Set(vectors.map(({ area }) => area))])('the recorded verdicts on %s hold', (area) => {
  for (const { name, schema, object, valid, stored, errorFields } of vectors.filter((each) => each.area === area)) {
    const compiled = compileSchema(schema);
    const violations = compiled.validate(object);
    const differs = SPELLED_AS_FLOAT.includes(name);
    expect.soft(violations.length === 0, name).toBe(differs ? !valid : valid);
    if (differs) continue;
    if (valid) expect.soft(compiled.applyDefaults(compiled.prune(object)), name).toEqual(stored);
    // Where the apiserver names no field, crdshift still does.
    const named = errorFields.filter((field: string) => field !== '<nil>');
    const fields = [...new Set(violations.map(({ field }) => field))].sort();
    const isComplete = errorFields.length && named.length === errorFields.length;
    expect.soft(fields, name).toEqual(isComplete ? named : expect.arrayContaining(named));
  }
});

// What `import … from 'crdshift'` gives: through src/index.ts, and through the loader for a config.
export { createConverter, type Converter } from './converter.js';
export { defineConversion, type Conversion, type ConversionOptions } from '../convert/define.js';
export { ConversionError } from '../convert/error.js';
export { CrdshiftError, type ErrorCode } from '../errors.js';
export * from '../rules/index.js';
export { compileSchema, type CompiledSchema } from '../schema/compile.js';
export { parseJson, stringifyJson } from '../json/text.js';
export type { ConversionReview } from '../wire/review.js';

/** How a step sees a value: read-only, with every field optional and every enum open, as fragments demand. */
export type Loose<T> = unknown extends T
  ? any
  : T extends string
    ? string extends T
      ? string
      : T | (string & {})
    : T extends readonly (infer Item)[]
      ? readonly Loose<Item>[]
      : T extends object
        ? Draft<T>
        : T;

export type Draft<T> = { readonly [K in keyof T]?: Loose<T[K]> | undefined };

/**
 * What a pair returns, on its way from `A` to `B`. Its own fields must be those of `B`. A rule beside the pair may
 * rename what lies deeper, so there each field may be that of either. For a whole object, `spec` counts as its own.
 */
export type Result<A, B> = unknown extends A | B
  ? Loose<B>
  : B extends readonly (infer Item)[]
    ? readonly Result<A extends readonly (infer Old)[] ? Old : unknown, Item>[]
    : B extends object
      ? Returned<A, B>
      : Loose<B>;

/** It has a name so that the compiler prints that, and not its members. */
export type Returned<A, B> = {
  readonly [K in keyof B]?:
    | ('apiVersion' extends keyof B ? Result<Field<A, K>, B[K]> : Nested<Field<A, K>, B[K]>)
    | undefined;
};

type Field<T, K> = K extends keyof T ? T[K] : never;

/** The type of `B`, but for the fields inside it. */
type Nested<A, B> = unknown extends B
  ? any
  : B extends object
    ? [Extract<A, object>] extends [never]
      ? Loose<B>
      : Either<Extract<A, object>, B>
    : Loose<B>;

type Either<A, B> = [A, B] extends [readonly (infer Old)[], readonly (infer Item)[]]
  ? readonly Deep<Old, Item>[]
  : [Extract<A | B, readonly unknown[]>] extends [never]
    ? { readonly [K in keyof A | keyof B]?: Deep<Field<A, K>, Field<B, K>> | undefined }
    : Loose<B>;

type Deep<A, B> = Loose<A> | Nested<A, B>;

/** An object on its way from `A` to `B`: each field is that of either. */
export type Halfway<A, B> = A extends object
  ? { readonly [K in keyof A | keyof B]?: Loose<A[K & keyof A]> | Loose<B[K & keyof B]> | undefined }
  : never;

/** Every path into `T`. It is a union at its top level so that the compiler prints its name, not its members. */
export type Path<T> = WithoutDot<Tails<T>> | ItemPath | (unknown extends T ? string : never);

/** Only start-up checks these. Listing them would double the paths at each level of lists. */
type ItemPath = `${string}[${string}=${string}]${string}`;

export type EitherPath<A, B> = Path<A> | Path<B>;

type WithoutDot<P> = P extends `.${infer Rest}` ? Rest : P;

/** All that may follow a path to a `T`. */
type Tails<T> = unknown extends T
  ? `.${string}` | `[${string}`
  : T extends readonly (infer Item)[]
    ? Through<'[]', Item>
    : T extends object
      ? string extends keyof T
        ? Through<MapSegment<T[keyof T]>, T[keyof T]>
        : { [K in keyof T & string]-?: Through<FieldSegment<K>, T[K]> }[keyof T & string]
      : never;

/** A field that only the other version has is generated as `?: never`, and has no path. */
type Through<Segment extends string, T> = Absent<T> extends true ? never : Segment | `${Segment}${Tails<T>}`;

type Absent<T> = unknown extends T ? false : [T] extends [undefined] ? true : false;

type FieldSegment<K extends string> = K extends `${string}${'.' | '[' | ']' | '*'}${string}` ? `["${K}"]` : `.${K}`;

/** A bare key would match any typo below it, so only maps of scalars take one. */
type MapSegment<Value> = '.*' | `["${string}"]` | ([Extract<Value, object>] extends [never] ? `.${string}` : never);

/** The type at a path, or `unknown` where `T` has none. */
export type At<T, P> = unknown extends T
  ? unknown
  : P extends ''
    ? T
    : P extends `.${infer Rest}`
      ? At<T, Rest>
      : P extends `[]${infer Rest}`
        ? At<T extends readonly (infer Item)[] ? Present<Item> : unknown, Rest>
        : P extends `["${infer Key}"]${infer Rest}`
          ? At<Member<T, Key>, Rest>
          : P extends `[${string}=${string}]${infer Rest}`
            ? At<T, `[]${Rest}`>
            : P extends `${FirstName<P>}${infer Rest}`
              ? At<Member<T, FirstName<P>>, Rest>
              : unknown;

type FirstName<P> = Before<Before<P, '.'>, '['> & string;
type Before<P, Mark extends string> = P extends `${infer Head}${Mark}${string}` ? Head : P;

type Member<T, K> = K extends keyof T ? Present<T[K]> : unknown;
type Present<T> = unknown extends T ? unknown : [T] extends [null | undefined] ? unknown : NonNullable<T>;

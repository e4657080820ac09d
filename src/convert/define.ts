import { callSiteOf, withSite } from '../text/site.js';
import type { Step, Steps } from '../rules/step.js';

export interface ConversionOptions<Versions = Record<string, any>> {
  /** The CRD's name, such as `widgets.example.com`. It picks one of several CRDs in a file. */
  readonly name?: string;
  /** The CRD, or its file or folder, relative to the config. Under `serve --attach`, `name` alone is enough. */
  readonly crd?: string | object;
  /**
   * What fails a conversion: a wrong type that the steps introduce (the default), or also a broken constraint that no
   * `tolerate` rule declares.
   */
  readonly enforce?: 'types' | 'constraints';
  /** What the guard does with a write that is valid in its own version and not in another. By default it warns. */
  readonly onInvalid?: 'warn' | 'refuse';
  /** For `crdshift check`: the warnings that are accepted, each by its id and with a reason. */
  readonly accept?: Readonly<Record<string, string>>;
  /** Whether what a version cannot hold is saved in annotations. On by default. */
  readonly remainder?: boolean;
  /** Reads what another webhook has left: this annotation holds, as JSON, a whole object of this version. */
  readonly adopt?: { readonly annotation: string; readonly version: keyof Versions & string };
  /** For `crdshift check`: by version and path, a list of values or a fast-check arbitrary. */
  readonly samples?: { readonly [Version in keyof Versions]?: Readonly<Record<string, readonly unknown[] | object>> };
}

export interface Edge {
  readonly from: string;
  readonly to: string;
  readonly steps: readonly Step[];
  /** Where a YAML config has it, as in `line 4, column 5`. */
  readonly position?: string;
}

/** How the versions of one CRD convert. */
export interface Conversion<Versions = Record<string, any>> {
  /** @internal */
  readonly options: ConversionOptions;
  /** @internal */
  readonly edges: readonly Edge[];
  /** @internal The file that defined it, if that is known. */
  readonly file?: string | undefined;
  /** This conversion with one more edge. Steps run in order going forward, and in reverse going backward. */
  between<From extends keyof Versions & string, To extends keyof Versions & string>(
    from: From,
    to: To,
    ...steps: Steps<Versions[From], Versions[To]>
  ): Conversion<Versions>;
}

/** Starts a conversion. Mistakes are reported when it is loaded, all together. */
export function defineConversion<Versions = Record<string, any>>(
  options: ConversionOptions<NoInfer<Versions>>,
): Conversion<Versions> {
  // `crd` is relative to the config even when a test imports that config, and then only the call stack knows where it is.
  const file = callSiteOf(defineConversion)?.file;
  const withEdges = (edges: readonly Edge[]): Conversion<Versions> => ({
    options: options as ConversionOptions,
    edges,
    file,
    between: function between(from, to, ...steps) {
      return withEdges([...edges, withSite({ from, to, steps: steps as Step[] }, callSiteOf(between))]);
    },
  });
  return withEdges([]);
}

export function isConversion(value: unknown): value is Conversion {
  const { edges, between } = Object(value) as Partial<Conversion>;
  return Array.isArray(edges) && typeof between === 'function';
}

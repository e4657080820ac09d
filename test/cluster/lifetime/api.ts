// The CRD and its config, as they are at one time of their life.
import { crdOf, text as textSchema } from '../../support/schemas.js';
import {
  called,
  durationInSeconds,
  firstOfShortList,
  goDuration,
  integer,
  listMap,
  map,
  milliseconds,
  namedList,
  required,
  shortList,
  struct,
  text,
  unnamedList,
  urlAndImage,
  urlOrImage,
  withDefault,
} from './shapes.js';

export const [OLDEST, NEWEST] = ['v1', 'v3'];

export class Api {
  /** v2 is on the route from the start, but the CRD gains it later. */
  versions = ['v1', 'v3'];
  retired: string[] = [];
  storage = 'v1';
  /** Until then, the config takes v1's `size` and the others' `replicas` for unrelated fields. */
  isMoveCorrected = false;
  /** Until then, the config gives `wait` in milliseconds. */
  isUnitCorrected = false;
  hasAddedFields = false;
  backported = new Set<'zone' | 'tier'>();

  constructor(
    readonly group: string,
    readonly remainder = true,
  ) {}

  get name() {
    return `widgets.${this.group}`;
  }

  path = (version: string) => `/apis/${this.group}/${version}/namespaces/default/widgets`;

  shapeOf(version: string) {
    const [v1, v2, v3] = [version === 'v1', version >= 'v2', version >= 'v3'];
    const spec = struct({
      title: v1 ? called('label', text) : text,
      legacy: v1 && text,
      size: v1 && !this.isMoveCorrected && integer,
      replicas: v1 ? this.isMoveCorrected && called('size', integer) : integer,
      timeout: v1 ? durationInSeconds : called('timeoutSeconds', integer),
      wait: v1 ? called('delay', goDuration) : this.isUnitCorrected ? integer : milliseconds,
      zone: (v2 || this.backported.has('zone')) && text,
      tier: (v3 || this.backported.has('tier')) && withDefault('standard'),
      owner: v3 && this.hasAddedFields && text,
      source: v1 ? urlAndImage : urlOrImage,
      tls: struct({ secret: text, ca: v2 && text, cipher: v3 && text }),
      options: struct({ mode: text, level: v2 && integer }, { nullable: true }),
      limits: v3 && struct({ cpu: integer, memory: integer }),
      pools: map({ nodes: integer, disk: v2 && text, spot: v3 && text }),
      ports: listMap({
        port: v1 ? called('number', integer) : integer,
        hosts: v1 ? called('host', firstOfShortList) : shortList,
        weight: v3 && integer,
        note: v2 && this.hasAddedFields && text,
      }),
      steps: namedList({ image: text, shell: v2 && text, retries: v3 && integer }),
      routes: unnamedList({ target: required(text), prefix: text, rewrite: v2 && text, priority: v3 && integer }),
    });
    const status = struct({
      phase: text,
      ready: v3 && integer,
      conditions: listMap({ state: text, reason: v2 && text, seen: v3 && integer }),
    });
    return struct({ spec, status });
  }

  /** `probe` names one more field, by which the test sees that this definition is in force. */
  crd(probe: string) {
    const partsOf = (version: string) => {
      const { spec, status } = this.shapeOf(version).fields;
      return { spec: spec!.schema, status: status!.schema, [probe]: textSchema };
    };
    return crdOf('Widget', Object.fromEntries(this.versions.map((version) => [version, partsOf(version)])), this);
  }

  config() {
    const replicas = this.isMoveCorrected
      ? "move('spec.size', 'spec.replicas')"
      : "removed('spec.size'), added('spec.replicas')";
    return `
      import { added, at, defineConversion, duration, list, move, removed } from 'crdshift';

      export default defineConversion({ name: '${this.name}', remainder: ${this.remainder} })
        .between(
          'v1',
          'v2',
          ${replicas},
          move('spec.label', 'spec.title'),
          removed('spec.legacy'),
          move('spec.timeout', 'spec.timeoutSeconds', duration('s')),
          move('spec.delay', 'spec.wait', duration('${this.isUnitCorrected ? 's' : 'ms'}')),
          at('spec.ports[]', move('number', 'port'), move('host', 'hosts', list())),
          at('spec.source', {
            forward: ({ url, image }) =>
              image ? { type: 'OCI', oci: { image } } : url ? { type: 'Git', git: { url } } : {},
            backward: ({ type, git, oci }) =>
              type === 'OCI' ? { image: oci?.image } : type === 'Git' ? { url: git?.url } : {},
          }),
        )
        .between('v2', 'v3');
    `;
  }
}

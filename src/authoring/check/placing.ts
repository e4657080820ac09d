// Gives a finding its route, its id, and its line in the config.
import type { Edge } from '../../convert/define.js';
import { parsePath, type PathPattern } from '../../json/path.js';
import type { EdgeRule } from '../../rules/compile.js';
import { siteOf } from '../../text/site.js';
import { inLine } from '../../schema/places.js';
import { locationOf, type Location } from '../annotations.js';
import type { InstrumentedConversion, Route } from '../instrumented.js';
import { idOf, type Finding, type Remark } from './finding.js';

export function placeRemark(instrumented: InstrumentedConversion, route: Route, remark: Remark): Finding {
  const { severity, code, field, message, help, topic = code } = remark;
  const rule = remark.rule ?? nearestRule(route, field);
  const location = locationOf(rule?.site) ?? edgeLocation(instrumented, route.direct?.edge);
  const versions = { from: route.from.name, to: route.to.name };
  return { severity, code, id: idOf(topic, field), field, message, help, ...versions, ...(location && { location }) };
}

/** Without an edge, the line of the first. */
export function edgeLocation({ compiled: { conversion } }: InstrumentedConversion, edge?: Edge): Location | undefined {
  const top = conversion.file === undefined ? undefined : { file: conversion.file, line: 1 };
  return locationOf(siteOf(edge ?? conversion.edges[0]) ?? top);
}

/** The rule with the longest path that holds the field. */
function nearestRule({ direct }: Route, field: string): EdgeRule | undefined {
  const path = field ? parsePath(field) : [];
  const depthOf = (end: PathPattern | undefined): number =>
    end && end.length <= path.length && inLine(end, path) ? end.length : -1;
  const holders = (direct?.rules ?? [])
    .map(({ rule, here, there }) => ({ rule, depth: Math.max(depthOf(here), depthOf(there)) }))
    .filter(({ rule, depth }) => rule.changesData && depth >= 0);
  return holders.sort((a, b) => b.depth - a.depth)[0]?.rule;
}

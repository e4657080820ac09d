// What happens to the CRD and its config over time.
import type { Random } from '../../support/random.js';
import { NEWEST } from './api.js';
import type { Lifetime } from './lifetime.js';

export type Event = (life: Lifetime) => Promise<void>;

async function changeCrd(life: Lifetime, event: string) {
  life.note(event);
  await life.installation.applyCrd();
  await life.audit();
}

const correctMove: Event = (life) => {
  life.note('removed(size) and added(replicas) become a move');
  life.api.isMoveCorrected = true;
  for (const { ledger } of life.sound) ledger.joinFields('spec.replicas', 'spec.size');
  return life.rollOut();
};

const correctUnit: Event = (life) => {
  life.note('the unit of wait becomes seconds');
  life.api.isUnitCorrected = true;
  return life.rollOut();
};

const addFields: Event = (life) => {
  life.api.hasAddedFields = true;
  return changeCrd(life, 'owner and note are added');
};

const addVersion: Event = (life) => {
  life.api.versions = ['v1', 'v2', 'v3'];
  return changeCrd(life, 'v2 is added');
};

const backport =
  (field: 'zone' | 'tier'): Event =>
  (life) => {
    life.api.backported.add(field);
    for (const { ledger } of life.sound) ledger.joinFields(`spec.${field}`);
    return changeCrd(life, `${field} is backported`);
  };

function store(life: Lifetime, version: string) {
  life.api.storage = version;
  return changeCrd(life, `${version} is stored`);
}

const storeOldest: Event = (life) => store(life, 'v1');
const storeNewer: Event = (life) => store(life, life.random.pick(life.api.versions.slice(1)));

const migrate: Event = (life) => {
  life.note('migrate');
  return life.run(['migrate'], () => life.sound.forEach(({ ledger }) => ledger.noteMigration()));
};

const retire: Event = async (life) => {
  const { api, random } = life;
  const version = random.pick(api.versions.filter((each) => each !== NEWEST));
  const survivors = api.versions.filter((each) => each !== version);
  if (api.storage === version || random.chance(0.5)) await store(life, random.pick(survivors));
  life.note(`retire ${version}`);
  await life.run(['retire', version], () => {
    api.versions = survivors;
    api.retired.push(version);
    return life.installation.applyCrd();
  });
};

/** Every event once. It ends with one version, so that no value can stay in the remainder. */
export function eventsOf(random: Random): Event[] {
  const events = random.shuffle([correctMove, addFields, addVersion, backport('zone'), backport('tier'), migrate]);
  const [first, second] = [random.below(events.length), random.below(events.length + 1)].sort((a, b) => a - b);
  events.splice(second!, 0, storeOldest);
  events.splice(first!, 0, storeNewer);
  // A number that is stored in the wrong unit is wrong for good, so the unit is corrected while only text is stored.
  events.splice(random.below(first! + 1), 0, correctUnit);
  return [...events, retire, retire];
}

import { type Column, type Definition, keyOf } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { namesOf } from '../../model/headers.ts';
import { listOf } from '../../model/settings.ts';
import { isNumber } from '../../model/types.ts';
import { BUSY_KEY_VERSIONS, type Lookup, rangeJoinCost, type Window, within } from '../../queries/events.ts';
import { type JoinedTable, join } from '../../queries/join.ts';
import { subjectOf } from '../../queries/keys.ts';
import { Pairing } from '../../queries/pairs.ts';
import { rate, UNIT_SECONDS } from '../../queries/rate.ts';
import type { Report } from '../../queries/report.ts';
import type { TableAsKnown } from '../../queries/table-as-known.ts';
import type { Sql } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import type { Source } from '../options.ts';
import { optionalTime, zoneOf } from './clock.ts';
import type { ReadContext } from './context.ts';
import { type Events, headerOf, type Need, openEvents, type Selection } from './event-input.ts';
import { derivedOnce, knownTables } from './known-at.ts';
import type { EventOptions, JoinOptions, RateOptions } from './options.ts';

function windowOf(options: EventOptions, zone: string): Window {
  const [from, to] = [optionalTime(options.from, zone, '--from'), optionalTime(options.to, zone, '--to')];
  if (!from || !to || from < to) return { from, to };
  throw new RirekiError('usage', '--to must be after --from: the window holds its start, and not its end.');
}

function timeNeed(events: Events, name: string, flag: string): Need {
  return { header: headerOf(events, [name], `Name one of them with ${flag}.`), role: 'time' };
}

type KeyNeed = Need & { key: Column };

function keyNeeds(events: Events, definition: Definition, columns: Column[], pairing: Pairing): KeyNeed[] {
  return columns.map((key) => {
    const holder = pairing.holderOf(definition, key);
    const names = holder ? [holder] : [...new Set([key.name, ...namesOf(definition.settings, key.name)])];
    const remedy = subjectOf(definition).includes(key)
      ? `Say which holds the key of ${definition.name} with --on COLUMN=${key.name}.`
      : `${definition.name} has effective dates: join can pick among them with --effective COLUMN.`;
    return { header: headerOf(events, names, remedy), role: 'key', type: key.type, key };
  });
}

function pairsOf(selection: Selection, needs: KeyNeed[]): Lookup['on'] {
  return needs.map((need) => ({ event: selection.columnFor(need), key: need.key }));
}

/** An as-of join sorts every event, which pays only where many of them meet keys with many versions. */
async function prefersAsOf({ workspace }: ReadContext, events: Sql, lookup: Lookup): Promise<boolean> {
  if (!workspace.dialect.capabilities.hasAsOfJoin || !lookup.time) return false;
  const cost = await oneRow(workspace, rangeJoinCost(events, { ...lookup, knownAt: undefined }));
  return Number(cost.pairs) > Number(cost.events) * BUSY_KEY_VERSIONS;
}

function checkJoin(tables: Definition[], { time, effective, from, to }: JoinOptions): void {
  const refuse = (message: string) => {
    throw new RirekiError('usage', message);
  };
  if (!tables.length) refuse('Name a table to join the events to.');
  if (time === undefined && (effective === undefined || (from ?? to) !== undefined)) {
    refuse("Name the events' time column with --time.");
  }
  if (effective !== undefined && !tables.some(({ settings }) => settings.effective)) {
    const names = tables.map(({ name }) => name).join(' or ');
    refuse(`--effective: there are no effective dates in ${names}. Name their columns under effective: in the config.`);
  }
}

export async function planJoin(
  context: ReadContext,
  source: Source,
  names: string[],
  options: JoinOptions,
): Promise<Report> {
  const tables = names.map((name) => context.catalog.table(name));
  checkJoin(tables, options);
  const zone = zoneOf(context, tables);
  const [window, pairing] = [windowOf(options, zone), new Pairing(options.on)];
  const known = await knownTables(context, tables, options);
  const expectedHeaders = listOf(options.time ?? options.effective);
  const events = await openEvents(context, source, { options, expectedHeaders, zone });
  const timeNeeds = listOf(options.time).map((name) => timeNeed(events, name, '--time'));
  const dayNeeds = listOf(options.effective).map((name) => timeNeed(events, name, '--effective'));
  const joins = known.map(({ definition, knownAt }) => {
    const key = dayNeeds.length ? subjectOf(definition) : keyOf(definition);
    return { definition, knownAt, needs: keyNeeds(events, definition, key, pairing) };
  });
  pairing.refuseUnused(joins.flatMap(({ needs }) => needs.map(({ key }) => key)));
  const selection = await events.select([...timeNeeds, ...dayNeeds, ...joins.flatMap(({ needs }) => needs)], true);
  const [[time], [day]] = [timeNeeds.map(selection.columnFor), dayNeeds.map(selection.columnFor)];
  const rows = within(selection.rows, time, window, zone);
  const joined: JoinedTable[] = [];
  for (const { definition, knownAt, needs } of joins) {
    const lookup = { definition, knownAt, on: pairsOf(selection, needs), time, zone, extendFirst: options.extendFirst };
    const effective = definition.settings.effective && day;
    const asOf = !effective && !selection.isStandIn && (await prefersAsOf(context, rows, lookup));
    joined.push(derivedOnce(context, { ...lookup, effective, asOf }));
  }
  return join(rows, selection.shown, joined, zone);
}

export async function planRate(
  context: ReadContext,
  source: Source,
  known: TableAsKnown,
  options: RateOptions,
): Promise<Report> {
  const { definition } = known;
  const { per = 'hour', extendFirst } = options;
  if (!Object.hasOwn(UNIT_SECONDS, per)) throw new RirekiError('usage', `--per ${per}: choose minute, hour or day.`);
  if (options.time === undefined) throw new RirekiError('usage', "Name the events' time column with --time.");
  const zone = definition.timezone;
  const [window, pairing] = [windowOf(options, zone), new Pairing(options.on)];
  const events = await openEvents(context, source, { options, expectedHeaders: [options.time], zone });
  const time = timeNeed(events, options.time, '--time');
  const needs = keyNeeds(events, definition, keyOf(definition), pairing);
  pairing.refuseUnused(keyOf(definition));
  const sums = listOf(options.sum).map(
    (name): Need => ({ header: headerOf(events, [name], 'Name one of them with --sum.'), role: 'value' }),
  );
  const selection = await events.select([time, ...needs, ...sums], false);
  const measures = sums.map((need) => ({ ...selection.columnFor(need), name: events.headers[need.header] ?? '' }));
  const other = measures.find(({ type }) => type !== 'unknown' && !isNumber(type));
  if (other) {
    throw new RirekiError(
      'bad_value',
      `${events.name}: ${other.name} is ${other.type}. Give --sum a column of numbers.`,
    );
  }
  const lookup = { ...known, on: pairsOf(selection, needs), time: selection.columnFor(time), zone, extendFirst };
  const rows = within(selection.rows, lookup.time, window, zone);
  const asOf = !selection.isStandIn && (await prefersAsOf(context, rows, lookup));
  return rate(rows, { lookup: derivedOnce(context, { ...lookup, asOf }), window, per, measures });
}

import { zoneOf } from '../defining/define.ts';
import { checkName } from '../defining/names.ts';
import { checkScope } from '../defining/scope.ts';
import { type Column, type Definition, historyNames, keyOf } from '../definition.ts';
import { RirekiError } from '../errors.ts';
import { namesOf, sameColumn } from '../headers.ts';
import { askedNames, isAmong, keyNames, referencesOf, roleOf, satelliteOf } from '../roles.ts';
import { columnSettings, listOf, sameName, type TableSettings } from '../settings.ts';
import { type ColumnType, isExact, isNumber, widened } from '../types.ts';

function refuse(message: string): never {
  throw new RirekiError('definition', message);
}

const byDropping = (name: string) => `Load it under another name, or start over with \`rireki drop ${name}\`.`;
const byRebuilding = (name: string) =>
  `Put the setting back, or apply it to the past too with \`rireki rebuild ${name}\`.`;

/** Refuses settings that make no sense, whatever is stored. */
export function checkCoherent(name: string, settings: TableSettings): void {
  checkName(name, 'table');
  checkName(settings.hub ?? name, 'hub');
  for (const group of Object.keys(settings.satellites ?? {})) checkName(group, 'satellite');
  for (const reference of referencesOf(settings)) checkName(reference.name, 'reference');
  zoneOf(settings);
  const wrong = (message: string) => new RirekiError('config', `${name}: ${message}`);
  const key = listOf(settings.key);
  if (!key.length)
    throw wrong(
      'no key is set. Name the columns that identify a row with --key, or `key:` in the config. `rireki init FILE` proposes them.',
    );
  checkScope(name, settings);
  const twice = (names: string[]) => names.find((each, at) => isAmong(settings, each, names.slice(0, at)));
  if (twice(key)) throw wrong(`the key names ${twice(key)} twice.`);
  const grouped = [...Object.values(settings.satellites ?? {}).flatMap(listOf), ...listOf(settings.carry)];
  if (twice(grouped)) throw wrong(`${twice(grouped)} is in two of \`satellites\` and \`carry\`. Keep it in one.`);
  const both = [...key, ...askedNames(settings)].find((each) => isAmong(settings, each, settings.ignore));
  if (both) throw wrong(`${both} is under \`ignore\`, but another setting needs it. Remove it from one.`);
  const configured = Object.keys(settings.columns ?? {});
  for (const own of configured) {
    const taken = listOf(columnSettings(settings, own).renamed_from).find(
      (old) => namesOf(settings, old)[0] !== own || configured.some((other) => other !== own && sameName(other, old)),
    );
    if (taken) {
      throw wrong(
        `${own} is renamed from ${taken}, but \`columns\` also gives that name to another column. Move its settings to ${own}; if it is a new column, give ${own} \`renamed_from: []\`.`,
      );
    }
  }
  const ours = Object.values(historyNames(settings));
  if (twice(ours)) throw wrong(`\`history\` names two columns ${twice(ours)}.`);
}

/** Refuses settings that the stored rows were not written under. */
export function checkAgainstStored(stored: Definition, settings: TableSettings): void {
  const { name } = stored;
  const [had, key] = [keyOf(stored).map((column) => column.name), keyNames(settings)];
  if (had.length !== key.length || had.some((part, at) => !sameColumn(settings, part, key[at] ?? ''))) {
    refuse(
      `${name} is keyed by ${had.join(', ')}, not ${key.join(', ')}. ${byDropping(name)} A renamed column needs only \`renamed_from\` or \`aliases\`.`,
    );
  }
  checkScope(name, settings, stored);
  if (zoneOf(settings) !== stored.timezone) {
    refuse(
      `${name}'s timezone was fixed as ${stored.timezone} by its first load, and cannot become ${settings.timezone}. Set \`timezone: ${stored.timezone}\` for this table. ${byDropping(name)}`,
    );
  }
  if ((settings.hub ?? name).toLowerCase() !== stored.hub) {
    refuse(`${name} keeps its keys in the hub ${stored.hub}, not ${settings.hub}. ${byRebuilding(name)}`);
  }
  if (settings.time_type && settings.time_type !== stored.timeType) {
    refuse(`${name}'s time_type is ${stored.timeType}, not ${settings.time_type}. ${byRebuilding(name)}`);
  }
  if (stored.settings.psa && !settings.psa) refuse(`${name} has a PSA, which would fall behind. ${byRebuilding(name)}`);
  const ours = Object.values(historyNames(settings)).map((each) => each.toLowerCase());
  for (const column of stored.columns.filter(({ role }) => role !== 'archived')) {
    const role = roleOf(settings, column.name, { isTracked: true });
    if (role !== column.role)
      refuse(
        `${name}'s column ${column.name} is ${column.role} in its stored history, and would no longer be. ${byRebuilding(name)} If it is only missing from deliveries, keep it and set \`optional: true\`.`,
      );
    if (role !== 'key' && satelliteOf(settings, column.name) !== column.satellite) {
      refuse(`${name}'s column ${column.name} is stored in another satellite. ${byRebuilding(name)}`);
    }
    if (ours.includes(column.historyName.toLowerCase()))
      refuse(`\`history\` names ${column.historyName}, which is one of ${name}'s own columns. Choose another name.`);
  }
}

/** Refuses a type that would change or lose stored values, or, for a key, its hash. */
export function checkRetyping(table: string, column: Pick<Column, 'name' | 'type' | 'role'>, type: ColumnType): void {
  if (column.role === 'key' && (type === 'float' || type === 'json')) {
    refuse(
      `the key column ${column.name} is ${type}, which cannot be compared exactly. Give it an exact type, as in --column ${column.name}=text.`,
    );
  }
  if (column.type === type || column.type === 'unknown' || type === 'text') return;
  // Nothing infers this change, so the user has asked for it, and accepts a float's precision.
  if (type === 'float' && isExact(column.type)) return;
  const isWider = widened(column.type, type) === type || (column.type === 'timestamp' && type === 'timestamptz');
  if (isWider && (column.role !== 'key' || isNumber(type))) return;
  refuse(
    `${table}'s column ${column.name} is stored as ${column.type}, and cannot become ${type} with nothing lost. Keep its type, or make it text with --column ${column.name}=text.`,
  );
}

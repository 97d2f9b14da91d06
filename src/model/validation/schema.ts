import type { core, ZodMiniType } from 'zod/mini';
import { sourceWithDefaults } from '../defining/defaults.ts';
import { RirekiError } from '../errors.ts';
import type { Config, TableSettings } from '../settings.ts';
import { configShape, tableShape } from './shapes.ts';

export type SettingPath = PropertyKey[];

export interface Problem {
  path: SettingPath;
  /** Names the setting, and never its value. */
  message: string;
  /** The fault is in the name. */
  isUnknown?: boolean;
}

function problemAt(path: SettingPath, fault: string): Problem {
  return { path, message: `${path.map(String).join('.') || 'The top level'} ${fault}` };
}

/** Whether a value is not even of the kind that one of a setting's forms takes. */
function isOtherForm([first]: core.$ZodIssue[]): boolean {
  if (!first || first.path.length > 0) return false;
  return first.code === 'invalid_union' ? first.errors.every(isOtherForm) : first.code === 'invalid_type';
}

function problemsOf(issue: core.$ZodIssue, parent: SettingPath): Problem[] {
  const path = [...parent, ...issue.path];
  if (issue.code === 'unrecognized_keys') {
    const faults = issue.message.split('\n');
    return issue.keys.map((name, index) => ({ ...problemAt([...path, name], faults[index] ?? ''), isUnknown: true }));
  }
  const meant = issue.code === 'invalid_union' && issue.errors.find((form) => !isOtherForm(form));
  if (meant) return meant.flatMap((inner) => problemsOf(inner, path));
  return [problemAt(path, issue.input === undefined ? 'needs a value.' : issue.message)];
}

function problemsIn(shape: ZodMiniType, value: unknown, path: SettingPath): Problem[] {
  const issues = shape.safeParse(value, { reportInput: true }).error?.issues ?? [];
  return issues.flatMap((issue) => problemsOf(issue, path));
}

function refuse(problems: Problem[]): void {
  if (problems.length > 0) throw new RirekiError('config', problems.map(({ message }) => message).join('\n'));
}

function valueAt(value: unknown, path: SettingPath): unknown {
  return path.reduce((owner, name) => (owner as Record<PropertyKey, unknown> | null | undefined)?.[name], value);
}

const isMapping = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A table's source need only be complete together with the default source. */
function withCompletedSources(config: unknown): unknown {
  const [defaults, tables] = [valueAt(config, ['defaults', 'source']), valueAt(config, ['tables'])];
  if (!isMapping(defaults) || !isMapping(tables)) return config;
  const completed = Object.entries(tables).map(([name, table]) => {
    const own = valueAt(table, ['source']);
    return [name, isMapping(own) ? { ...table, source: sourceWithDefaults(defaults, own) } : table];
  });
  return { ...(config as object), tables: Object.fromEntries(completed) };
}

export function configProblems(config: unknown): Problem[] {
  // A fault in a default is reported where it is written, and not again for each table.
  const isInherited = ({ path }: Problem) =>
    path[0] === 'tables' &&
    path[2] === 'source' &&
    valueAt(config, path) === undefined &&
    valueAt(config, ['defaults', ...path.slice(2)]) !== undefined;
  const problems = problemsIn(configShape satisfies ZodMiniType<Config>, withCompletedSources(config), []);
  return problems.filter((problem) => !isInherited(problem));
}

export function checkedConfig(config: unknown): Config {
  refuse(configProblems(config));
  return config as Config;
}

export function checkedSettings(settings: unknown, table = 'settings'): TableSettings {
  refuse(problemsIn(tableShape satisfies ZodMiniType<TableSettings>, settings, [table]));
  return settings as TableSettings;
}

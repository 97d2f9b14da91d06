/** How the config's `defaults` combine with a table's own settings. */
import { type DefaultSettings, mergedSettings, type SourceSettings, type TableSettings } from '../settings.ts';

type DefaultSource = NonNullable<DefaultSettings['source']>;

const STREAM_KINDS = ['kafka', 'replication'];
const DATABASE_KINDS = ['table', 'query'];
const DATABASE_SETTINGS = ['database', 'since', 'overlap'];

/**
 * Copies properties without reading them. Reading a setting whose environment variable is missing throws, and that
 * should stop only a command that uses the setting.
 */
function overlaid<T extends object>(base: object, own: T, inherits: (name: string) => boolean = () => true): T {
  const inherited = Object.entries(Object.getOwnPropertyDescriptors(base)).filter(([name]) => inherits(name));
  return Object.defineProperties(
    {},
    { ...Object.fromEntries(inherited), ...Object.getOwnPropertyDescriptors(own) },
  ) as T;
}

/** A table's source, completed by those default settings that apply to its kind of source. */
export function sourceWithDefaults(defaults: DefaultSource, own: SourceSettings): SourceSettings {
  const isInDatabase = DATABASE_KINDS.some((kind) => kind in own);
  const stream = STREAM_KINDS.find((kind) => kind in own) as 'kafka' | undefined;
  const applies = (name: string) => (name === 'as_of' ? !stream : isInDatabase && DATABASE_SETTINGS.includes(name));
  const source = overlaid(defaults, own, applies);
  if (stream && defaults[stream] && typeof own[stream] === 'object') {
    source[stream] = overlaid(defaults[stream], own[stream]);
  }
  return source;
}

/**
 * A table's own setting replaces the default, and one that it leaves empty cancels it. `columns` and `source` are merged
 * by name instead. The default `source` only completes a table's own: it never gives a source to a table that has none.
 */
export function withDefaults(
  { source: defaultSource, ...defaults }: DefaultSettings,
  own: TableSettings,
): TableSettings {
  const isCancelled = (name: string) => Object.hasOwn(own, name) && own[name as keyof TableSettings] === undefined;
  const inherited = Object.fromEntries(Object.entries(defaults).filter(([name]) => !isCancelled(name)));
  const settings = mergedSettings(inherited, own);
  if (own.source && defaultSource) settings.source = sourceWithDefaults(defaultSource, own.source);
  return settings;
}

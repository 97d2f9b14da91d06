import { declaredType } from '../../../model/defining/define.ts';
import type { Column } from '../../../model/definition.ts';
import { sameColumn, settingsOf } from '../../../model/headers.ts';
import type { TableSettings } from '../../../model/settings.ts';

/** The columns that events add to their rows. */
export const TIME = 'rireki_time';
export const SEQUENCE = 'rireki_sequence';
export const DELETED = 'rireki_deleted';

/** Describes the table that the events are for, as far as it is known before they are read. */
export interface Target {
  name: string;
  /** The settings given for this load, merged over the stored ones. */
  settings: TableSettings;
  stored: Column[];
}

/** Returns what the table's settings and stored columns say about the column that the events call `header`. */
export function expectationsOf({ settings, stored }: Target, header: string) {
  return {
    declared: declaredType(settings, header),
    stored: stored.find(({ name }) => sameColumn(settings, name, header))?.type,
    timeUnit: settingsOf(settings, header).time_unit,
  };
}

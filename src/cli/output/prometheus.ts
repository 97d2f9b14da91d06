/** The tables' status in Prometheus's text format, as node_exporter's textfile collector and the Pushgateway read it. */
import { TABLE_STATES, type TableStatus } from '../../model/results/status.ts';

interface Gauge {
  name: string;
  help: string;
  /** Null leaves the table out. */
  of(status: TableStatus): number | null;
}

const seconds = (time: string | null) => (time === null ? null : Date.parse(time.replace(' ', 'T')) / 1000);

const GAUGES: Gauge[] = [
  { name: 'table_ok', help: "1 if the table's state is ok, else 0.", of: ({ state }) => Number(state === 'ok') },
  {
    name: 'open_refusals',
    help: 'Refused deliveries and failed runs that no load has made up for.',
    of: ({ refusals }) => refusals.length,
  },
  { name: 'open_gaps', help: 'Periods in which expected extracts never came.', of: ({ gaps }) => gaps.length },
  {
    name: 'newest_timestamp_seconds',
    help: "The newest as-of, or a stream's last contact with its source.",
    of: ({ newest }) => seconds(newest),
  },
  {
    name: 'stale_after_timestamp_seconds',
    help: 'When the table becomes stale unless something is loaded.',
    of: ({ staleAfter }) => seconds(staleAfter),
  },
  {
    name: 'last_load_timestamp_seconds',
    help: 'When the last load was made.',
    of: ({ lastLoad }) => seconds(lastLoad),
  },
  {
    name: 'replication_lag_seconds',
    help: "The age of the moment up to which the source's log has been read.",
    of: ({ lagSeconds }) => lagSeconds,
  },
  {
    name: 'replication_lag_bytes',
    help: "How much of the source's log has not been read yet.",
    of: ({ lagBytes }) => lagBytes,
  },
  {
    name: 'replication_slot_bytes',
    help: "How much of the source's log the table's slot keeps on disk.",
    of: ({ slotBytes }) => slotBytes,
  },
];

function tableLabel({ table }: TableStatus): string {
  return `table="${table.replace(/["\\]/g, '\\$&').replace(/\n/g, '\\n')}"`;
}

function family(name: string, help: string, samples: [labels: string, value: number | null][]): string {
  const lines = samples.flatMap(([labels, value]) => (value === null ? [] : [`rireki_${name}{${labels}} ${value}\n`]));
  return lines.length ? `# HELP rireki_${name} ${help}\n# TYPE rireki_${name} gauge\n${lines.join('')}` : '';
}

export function prometheusText(statuses: TableStatus[]): string {
  const states = statuses.flatMap((status) =>
    TABLE_STATES.map((state): [string, number] => [
      `${tableLabel(status)},state="${state}"`,
      Number(status.state === state),
    ]),
  );
  const gauges = GAUGES.map(({ name, help, of }) =>
    family(
      name,
      help,
      statuses.map((status) => [tableLabel(status), of(status)]),
    ),
  );
  return [family('table_state', '1 for the state that the table is in, and 0 for the others.', states), ...gauges].join(
    '',
  );
}

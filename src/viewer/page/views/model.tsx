import type { VaultPart } from '../../replies.ts';
import { Diagram, KINDS } from '../charts/diagram.tsx';
import { Card } from '../parts/card.tsx';
import { Grid, type GridColumn } from '../parts/grid.tsx';
import { NothingLoaded } from '../parts/notices.tsx';
import { counted } from '../words.ts';
import type { ViewProps } from './props.ts';

const COLUMNS: GridColumn<VaultPart>[] = [
  { name: 'Name', staysInView: true, cell: ({ name }) => name },
  { name: 'Kind', cell: ({ kind }) => KINDS[kind] },
  { name: 'Table', cell: ({ table }) => table },
  { name: 'Hubs', cell: ({ hubs }) => hubs.join(', ') },
  { name: 'Columns', cell: ({ columns }) => <bdi class="value">{columns.join(', ')}</bdi> },
];

export function Model({ content: parts = [], recipes }: ViewProps<'model'>) {
  const counts = Object.entries(KINDS).flatMap(([kind, name]) => {
    const count = parts.filter((part) => part.kind === kind).length;
    return count ? [counted(count, name)] : [];
  });
  return (
    <>
      <header>
        <h1>Model</h1>
        <p class="quiet">The insert-only Data Vault beneath the histories.</p>
      </header>
      {parts.length ? (
        <Card
          title={counts.join(' · ')}
          about="A hub holds keys, a satellite their values, a tracking satellite when they were present, and a link which key refers to which."
          source={{ recipe: recipes[0] }}
        >
          <Diagram parts={parts} />
          <details>
            <summary>List the parts</summary>
            <Grid columns={COLUMNS} rows={parts} />
          </details>
        </Card>
      ) : (
        <NothingLoaded />
      )}
    </>
  );
}

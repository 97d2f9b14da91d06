/** Reads a source database's catalog for `init`. */
import type { DeclaredTable, WantedTables } from '../../sql/declared.ts';
import type { Session } from '../session.ts';

/** Without `sourceDb` they are in the history's own database, and the tables that Rireki made there are left out. */
export async function readDeclared(
  session: Session,
  wanted: WantedTables,
  sourceDb?: string,
): Promise<DeclaredTable[]> {
  if (sourceDb === undefined) {
    return session.read(async (workspace, catalog) =>
      (await workspace.declaredTables(wanted)).filter(({ name }) => !catalog.owns(name)),
    );
  }
  const workspace = await (await session.otherEngine(sourceDb)).workspace();
  return workspace.declaredTables(wanted).finally(() => workspace.close());
}

/** The primary key, or else the shortest unique key with no nullable column, since a unique key allows repeated nulls. */
export function declaredKey({ primaryKey, uniqueKeys, columns }: DeclaredTable): string[] | undefined {
  const isNeverNull = (name: string) => columns.some((column) => column.name === name && !column.isNullable);
  return primaryKey ?? uniqueKeys.filter((key) => key.every(isNeverNull)).sort((a, b) => a.length - b.length)[0];
}

/** The table's name as a `source` gives it. */
export function sourceName({ schema, name }: DeclaredTable): string {
  return [...schema, name].map((part) => (/[."]/.test(part) ? `"${part.replaceAll('"', '""')}"` : part)).join('.');
}

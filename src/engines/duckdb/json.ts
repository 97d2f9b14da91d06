import { type DuckDBInstance, DuckDBScalarFunction, VARCHAR } from '@duckdb/node-api';
import { canonicalJson } from '../../model/json.ts';
import { quoted } from '../../model/words.ts';

export const CANONICAL_JSON = 'rireki_json';

/** DuckDB has no function that sorts a document's keys. A transaction sees ours only if it began after this. */
export async function registerCanonicalJson(instance: DuckDBInstance): Promise<void> {
  const connection = await instance.connect();
  connection.registerScalarFunction(
    DuckDBScalarFunction.create({
      name: CANONICAL_JSON,
      parameterTypes: [VARCHAR],
      returnType: VARCHAR,
      mainFunction(call, input, output) {
        const documents = input.getColumnValues(0) as (string | null)[];
        for (const [row, document] of documents.entries()) {
          try {
            output.setItem(row, document === null ? null : canonicalJson(document));
          } catch {
            return call.setError(`${quoted(String(document))} is not JSON`);
          }
        }
        output.flush();
      },
    }),
  );
  connection.closeSync();
}

import { useContext, useState } from 'preact/hooks';
import type { Cell, TableFacts } from '../../replies.ts';
import { Asked, adjust } from '../address.ts';
import { keyParameters } from './grid.tsx';

/** These belong to one key's history, and are dropped for the next. */
const OF_ONE_KEY = {
  'zoom-from': undefined,
  'zoom-to': undefined,
  'versions-page': undefined,
  'beliefs-page': undefined,
};

/** `found` is the key that the address has led to, in which an empty part may have turned out to be null. */
export function KeyForm({ table, found }: { table: TableFacts; found?: Cell[] }) {
  const { parameters } = useContext(Asked);
  const [draft, setDraft] = useState<Cell[]>();
  const isNull = (name: string) => parameters.getAll('null').includes(name);
  const parts =
    draft ?? found ?? table.key.map((name, at) => (isNull(name) ? null : (parameters.getAll('key')[at] ?? '')));
  function apply(): void {
    setDraft(undefined);
    adjust({ ...keyParameters(table, parts), ...OF_ONE_KEY });
  }
  return (
    <form
      class="key-form"
      onSubmit={(event) => {
        event.preventDefault();
        apply();
      }}
      onFocusOut={({ currentTarget, relatedTarget }) =>
        draft && !currentTarget.contains(relatedTarget as Node) && apply()
      }
    >
      {table.key.map((name, at) => (
        <div key={name} class="control">
          <div class="bar">
            <label for={`key-${at}`}>{name}</label>
            {table.key.length > 1 && (
              <label class="toggle">
                <input
                  type="checkbox"
                  aria-label={`${name} is null`}
                  checked={parts[at] === null}
                  onChange={({ currentTarget }) => setDraft(parts.with(at, currentTarget.checked ? null : ''))}
                />{' '}
                null
              </label>
            )}
          </div>
          <input
            id={`key-${at}`}
            type="text"
            value={parts[at] ?? ''}
            spellcheck={false}
            autocomplete="off"
            onInput={({ currentTarget }) => setDraft(parts.with(at, currentTarget.value))}
          />
        </div>
      ))}
      <button type="submit">Show</button>
    </form>
  );
}

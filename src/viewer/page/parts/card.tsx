import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { Recipe } from '../../replies.ts';
import type { Parameters } from '../address.ts';
import { DownloadLinks } from './downloads.tsx';

function Snippet({ label, text, note }: { label: string; text: string; note?: string }) {
  const [copied, setCopied] = useState<string>();
  return (
    <div class="snippet">
      <div class="bar">
        <h3>{label}</h3>
        <span class="quiet">{note}</span>
        <button type="button" onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(text))}>
          {copied === text ? 'Copied' : 'Copy'}
        </button>
      </div>
      <pre data-snippet={label}>{text}</pre>
    </div>
  );
}

interface CardProps {
  title: ComponentChildren;
  about?: ComponentChildren;
  /** With one, the card offers its SQL, its command and its downloads. */
  source?: { recipe?: Recipe; isSearched?: boolean; parameters?: Parameters };
  children: ComponentChildren;
}

export function Card({ title, about, source, children }: CardProps) {
  const [isOpen, setOpen] = useState(false);
  const recipe = source?.recipe;
  const lacksSearch = source?.isSearched && !recipe?.command.startsWith('rireki sql ');
  return (
    <section class="card">
      <div class="bar">
        <div class="heading">
          <h2>{title}</h2>
          {about && <p class="quiet">{about}</p>}
        </div>
        {recipe && (
          <div class="actions">
            <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
              SQL and command
            </button>
            <DownloadLinks parameters={source.parameters} />
          </div>
        )}
      </div>
      {recipe && isOpen && (
        <div class="recipe">
          <Snippet label="Command" text={recipe.command} note={lacksSearch ? 'without the search' : undefined} />
          <Snippet label="SQL" text={recipe.sql} />
        </div>
      )}
      {children}
    </section>
  );
}

/** Each control shows the address that was asked for, and what is typed into it applies on Enter or on leaving it. */
import type { ComponentChildren } from 'preact';
import { useContext, useEffect, useId, useRef, useState } from 'preact/hooks';
import { Asked, adjust, type Parameters } from '../address.ts';

const SETTLING_MILLISECONDS = 200;

export interface FieldProps {
  label: string;
  /** Its parameter in the URL. */
  name: string;
  /** What it shows while the address does not have its parameter. */
  fallback?: string;
  /** Other parameters that change with it. */
  alongside?: Parameters;
}

/** A parameter's value, or what is being typed or dragged in its place. */
export function useDraft({ name, fallback = '', alongside }: FieldProps) {
  const given = useContext(Asked).parameters.get(name) || fallback;
  const [draft, setDraft] = useState<string>();
  const settling = useRef<ReturnType<typeof setTimeout>>(undefined);
  useEffect(() => () => clearTimeout(settling.current), []);
  function apply(value = draft): void {
    const replaces = settling.current !== undefined;
    clearTimeout(settling.current);
    settling.current = undefined;
    setDraft(undefined);
    if (value !== undefined && value.trim() !== given) adjust({ ...alongside, [name]: value.trim() }, { replaces });
  }
  return {
    value: draft ?? given,
    apply,
    type: setDraft,
    /** Applies a value once the slider has rested on it. */
    slide(value: string): void {
      setDraft(value);
      clearTimeout(settling.current);
      settling.current = setTimeout(apply, SETTLING_MILLISECONDS, value);
    },
  };
}

interface FieldBoxProps {
  label: string;
  draft: ReturnType<typeof useDraft>;
  /** A search has a button that clears it, and that applies at once. */
  isSearch?: boolean;
  placeholder?: string;
  hint?: ComponentChildren;
  /** It stands at the end of the label's line. */
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

export function Field({ label, draft, isSearch, placeholder, hint, aside, children }: FieldBoxProps) {
  const id = useId();
  return (
    <div class="control">
      <div class="bar">
        <label for={id}>{label}</label>
        {aside}
      </div>
      <input
        id={id}
        {...(isSearch ? { type: 'search' } : { type: 'text' })}
        value={draft.value}
        placeholder={placeholder}
        spellcheck={false}
        autocomplete="off"
        onInput={({ currentTarget: { value } }) => (isSearch && !value ? draft.apply('') : draft.type(value))}
        // An input method for Japanese or Chinese uses Enter to choose a word.
        onKeyDown={({ key, isComposing }) => key === 'Enter' && !isComposing && draft.apply()}
        onBlur={() => draft.apply()}
      />
      {children}
      {hint && <p class="quiet">{hint}</p>}
    </div>
  );
}

export function TextControl(props: FieldProps & Pick<FieldBoxProps, 'isSearch' | 'placeholder' | 'hint'>) {
  return <Field {...props} draft={useDraft(props)} />;
}

/** It is not sent on each key, as a search reads the whole table. */
export function Search() {
  return (
    <TextControl
      label="Search"
      name="search"
      isSearch
      placeholder="Part of a key or value"
      hint="Press Enter to search"
    />
  );
}

/** A checkbox that gives the parameter `name` a `value`. */
export function Toggle({ name, value, children }: { name: string; value: string; children: ComponentChildren }) {
  const { parameters } = useContext(Asked);
  const isOn = parameters.get(name) === value;
  const toggle = () =>
    adjust(
      { [name]: isOn ? undefined : value, page: parameters.get('page') ?? undefined },
      { replaces: true, arrive: undefined },
    );
  return (
    <label class="toggle">
      <input type="checkbox" checked={isOn} onChange={toggle} /> {children}
    </label>
  );
}

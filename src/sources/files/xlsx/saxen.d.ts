/** The part of saxen that Rireki uses. The package has no types of its own. */
declare module 'saxen' {
  export class Parser {
    on(event: 'openTag', handler: (name: string, attributes: () => Record<string, string>) => void): this;
    on(event: 'closeTag' | 'text' | 'cdata', handler: (nameOrText: string) => void): this;
    write(xml: string): this;
    end(): void;
  }
}

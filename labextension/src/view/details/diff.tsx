import React from 'react';

const CLASSES: Partial<Record<string, string>> = { '+': 'pm-added', '-': 'pm-removed', '@': 'pm-hunk' };

/** The line that this one replaces or is replaced by, where one line stands for exactly one. */
function counterpart(lines: readonly string[], index: number): string | undefined {
  const signs = (first: number): string =>
    [-1, 0, 1, 2].map(by => lines[first + by]?.charAt(0) || ' ').join('');
  const pair = /^[^-]-\+[^+]$/;
  return pair.test(signs(index))
    ? lines[index + 1]
    : pair.test(signs(index - 1))
      ? lines[index - 1]
      : undefined;
}

/** Long lines wrap in a sidebar, where a small change is easily missed. */
function marked(line: string, other: string): React.JSX.Element {
  const shortest = Math.min(line.length, other.length);
  let [start, end] = [1, 0];
  while (start < shortest && line[start] === other[start]) {
    start++;
  }
  while (start + end < shortest && line.at(-1 - end) === other.at(-1 - end)) {
    end++;
  }
  return (
    <>
      {line.slice(0, start)}
      <mark>{line.slice(start, line.length - end)}</mark>
      {line.slice(line.length - end)}
    </>
  );
}

export function Diff({ diff }: { diff: string }): React.JSX.Element {
  const lines = diff
    .replace(/^--- .*\n\+\+\+ .*\n(@@.*\n)?/, '')
    .trimEnd()
    .split('\n');
  return (
    <pre className="pm-diff">
      {lines.map((line, index) => {
        const other = counterpart(lines, index);
        return (
          <span key={index} className={CLASSES[line.charAt(0)]}>
            {other ? marked(line, other) : line}
            {'\n'}
          </span>
        );
      })}
    </pre>
  );
}

import React from 'react';

import { IconButton } from '../icons';
import { useSession } from '../session';

export function Heading({ title, children }: React.PropsWithChildren<{ title: string }>): React.JSX.Element {
  const { select } = useSession();
  const close = ({ currentTarget }: React.MouseEvent): void => {
    // This button is about to go, and the keyboard's focus would go with it.
    currentTarget.closest('.pm-body')?.querySelector<HTMLElement>('.pm-canvas')?.focus();
    select(null);
  };
  return (
    <header>
      <h2>{title}</h2>
      {children}
      <IconButton icon="close" label="Close the details" onClick={close} />
    </header>
  );
}

/** Facts without a value are left out. */
export function Facts({ facts }: { facts: [string, React.ReactNode][] }): React.JSX.Element {
  return (
    <dl>
      {facts
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <React.Fragment key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </React.Fragment>
        ))}
    </dl>
  );
}

export function Section({ title, children }: React.PropsWithChildren<{ title: string }>): React.JSX.Element {
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

import React, { useEffect, useState } from 'react';

import { runCommand } from '../slices';
import type { ISlice } from '../tokens';
import { CopyButton } from './copy';
import { Icon } from './icons';
import { useSession } from './session';

interface IProps {
  slice: ISlice;
  name: string;
  /** A part of the name, where the whole does not fit. */
  label?: string;
  primary?: boolean;
}

/** Runs a slice, previews it while hovered or focused, and offers its command. */
export function RunButton({ slice, name, label = name, primary }: IProps): React.JSX.Element {
  const { model, state, options, preview } = useSession();
  const [hovered, setHovered] = useState(false);
  const [focused, setFocused] = useState(false);
  const whole = { ...slice, ...options };
  const running = state.run !== null;

  // As text, so that an equal slice does not start the preview again.
  const previewed = (hovered || focused) && !running ? JSON.stringify(whole) : null;
  useEffect(() => (previewed ? preview(JSON.parse(previewed) as ISlice) : undefined), [previewed, preview]);

  return (
    <span
      className={primary ? 'pm-run pm-primary' : 'pm-run'}
      onMouseEnter={() => setHovered(true)}
      onMouseLeave={() => setHovered(false)}
      onFocus={event => setFocused(event.target.matches(':focus-visible'))}
      onBlur={() => setFocused(false)}
    >
      <button
        type="button"
        aria-label={name}
        // A `disabled` button would lose the keyboard's focus as the run starts.
        aria-disabled={running}
        onClick={() => {
          if (!running) {
            // The run's results should not be dimmed by a preview of the next one.
            setHovered(false);
            setFocused(false);
            model.run(whole);
          }
        }}
      >
        <Icon name="run" />
        <span>{label}</span>
      </button>
      <CopyButton text={runCommand(whole)} />
    </span>
  );
}

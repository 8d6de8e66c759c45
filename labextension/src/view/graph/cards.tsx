/** How one item looks. */

import type { NodeProps } from '@xyflow/react';
import React, { createContext, useCallback, useContext, useSyncExternalStore } from 'react';

import { Icon } from '../icons';
import type { Face, Faces, ICardFace, IPillFace } from './faces';

/** Cards read what changes from here, so that React Flow's own nodes change only with the layout. */
export const FaceSource = createContext<Faces | null>(null);

function option({ elementId, selected, emphasis }: Face): object {
  return { id: elementId, role: 'option', 'aria-selected': selected, 'data-emphasis': emphasis };
}

function pill(face: Face & IPillFace): React.JSX.Element {
  const { kind, name, provided } = face;
  const description = `${kind} ${name}${provided ? '' : ', which nothing provides'}`;
  return (
    <div
      {...option(face)}
      className="pm-item pm-pill"
      data-dataset={name}
      data-kind={kind}
      data-missing={!provided || undefined}
      aria-label={description}
      title={description}
    >
      {!face.distant && (
        <>
          <Icon name={face.icon} />
          <span>{face.label}</span>
        </>
      )}
    </div>
  );
}

function card(face: Face & ICardFace): React.JSX.Element {
  const { kind, name, state, text, edited, progress } = face;
  return (
    <div
      {...option(face)}
      {...(kind === 'node' ? { 'data-node': name, 'data-state': state } : { 'data-namespace': name })}
      className={`pm-item pm-card pm-is-${state}`}
      data-last-run={face.lastRun ?? undefined}
      data-edited={edited || undefined}
      aria-label={`${kind} ${name}, ${state}${edited ? ', edited' : ''}`}
      title={`${name}\n${text}`}
    >
      {!face.distant && (
        <>
          <Icon name={state} />
          <strong>{name}</strong>
          <small>{text}</small>
          {progress !== undefined && <i className="pm-done" style={{ scale: `${progress} 1` }} />}
          {edited && (
            <span className="pm-badge" title="Edited since its cell was run">
              <Icon name="edited" />
            </span>
          )}
        </>
      )}
    </div>
  );
}

export function Card({ id }: NodeProps): React.JSX.Element | null {
  const faces = useContext(FaceSource);
  const subscribe = useCallback(
    (listener: () => void) => faces?.subscribe(id, listener) ?? (() => undefined),
    [faces, id]
  );
  const face = useSyncExternalStore(subscribe, () => faces?.get(id));
  if (!face) {
    return null;
  }
  return 'state' in face ? card(face) : pill(face);
}

import { Clipboard } from '@jupyterlab/apputils';
import React, { useState } from 'react';

import { IconButton } from './icons';

export function CopyButton({ text }: { text: string }): React.JSX.Element {
  const [copied, setCopied] = useState<string | null>(null);
  return (
    <IconButton
      icon={copied === text ? 'check' : 'copy'}
      label={`Copy ${text}`}
      onClick={() => {
        // Unlike `navigator.clipboard`, this also works where Lab is served over plain HTTP.
        Clipboard.copyToSystem(text);
        setCopied(text);
      }}
      onBlur={() => setCopied(null)}
      onMouseLeave={() => setCopied(null)}
    />
  );
}

export function Snippet({ text }: { text: string }): React.JSX.Element {
  return (
    <div className="pm-snippet">
      <pre>{text}</pre>
      <CopyButton text={text} />
    </div>
  );
}

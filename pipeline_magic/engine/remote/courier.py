"""The run's side of a worker: it makes each errand, shows what the node prints, and takes in the reply."""

import ast
import dataclasses
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline_magic.engine.assess import Assessor
from pipeline_magic.engine.data import Held, Lost
from pipeline_magic.engine.remote.messages import Errand, Spool, Unfit, WorkerError
from pipeline_magic.engine.remote.packing import MAIN, Packer, Preparation, statements_of, user_modules
from pipeline_magic.engine.remote.worker import Order, Reply
from pipeline_magic.engine.work import Work
from pipeline_magic.fingerprint import habits
from pipeline_magic.fingerprint.hashing import digest_plain, unique
from pipeline_magic.graph import is_parameter
from pipeline_magic.store import pickling


class Courier:
    def __init__(self, assessor: Assessor, say: Callable[[str], None]) -> None:
        self._assessor, self._workspace, self._say = assessor, assessor.workspace, say
        notebook = self._workspace.notebook
        self._modules = user_modules()
        self._packer = Packer(notebook.namespace if notebook else vars(sys.modules[MAIN]), self._modules)
        self._spools: dict[Work, Spool] = {}
        self._quoted = {
            name
            for name in os.environ
            if any(f'"{name}"' in each.text or f"'{name}'" in each.text for each in self._modules.values())
        }

    @cached_property
    def _world(self) -> tuple[bytes, str]:
        main, workspace = self._packer.main, self._workspace
        reaches = [self._assessor.code.of(node.func) for node in self._assessor.plan.pipeline.nodes]
        in_main = any(
            home is main for reach in reaches for piece in reach.pieces for home in piece.namespaces
        )
        imports, setup = statements_of(main, workspace.notebook) if in_main else ([], [])
        used = {node.id for each in setup for node in ast.walk(each) if isinstance(node, ast.Name)}
        names = {name: main[name] for name in main.keys() & {*used, "__file__"}}
        preparation = Preparation(
            self._modules,
            [os.path.abspath(folder) for folder in sys.path],
            workspace.folder if workspace.notebook and in_main else str(workspace.root),
            frozenset().union(*(reach.packages for reach in reaches)),
            workspace.notebook is not None,
            imports,
            setup,
            self._packer.pack(names, ((f"`{name}`, in setup,", value) for name, value in names.items())),
        )
        texts = sorted(each.text for each in self._modules.values())
        return pickle.dumps(preparation), digest_plain((texts, list(map(ast.dump, setup))))

    def errand(self, work: Work) -> Errand:
        """Raises Unfit or Lost."""
        node, verdict, store = work.node, work.verdict, self._assessor.store
        if work.hold:
            raise Unfit("the store lost its output")
        self._check(work)
        world, setting = self._world
        order = self._order(work)
        if self._workspace.hooks.manager:
            work.announce_start(load=self._workspace.hooks.take_inputs)
            order.given = work.announced or {}
        job = self._packer.pack(order, _labelled(order))
        texts = {text for piece in verdict.reach.pieces + verdict.reach.setup for text in piece.texts}
        variables = {name: value for name, value in os.environ.items() if name in texts | self._quoted}
        spool = store.values.folder / f"{store.values.draft_mark}-{unique()}.draft"
        try:
            store.prepare()
            spool.touch(0o600 | store.values.folder.stat().st_mode & 0o060)
        except OSError as error:
            raise Unfit(f"the store cannot be written ({error.strerror})") from None
        store.flush()
        self._spools[work] = Spool(str(spool))
        parents = frozenset(parent.name for parent in self._assessor.plan.pipeline.parents(node))
        return Errand(node.name, parents, store.values.draft_mark, setting, str(spool), variables, world, job)

    def _check(self, work: Work) -> None:
        """What is known beforehand spares a first try in a worker."""
        verdict = work.verdict
        if habits.LOOKS_UP_NAMES in verdict.reach.habits or habits.ASKS_THE_USER in verdict.reach.habits:
            raise Unfit(min(verdict.reach.habits & {habits.LOOKS_UP_NAMES, habits.ASKS_THE_USER}))
        if self._assessor.hooks.sets_state:
            raise Unfit("a hook seeds a generator or sets a library's options")
        if work.node.confirms:
            raise Unfit("it confirms a dataset")
        if habits.LISTS_SUBCLASSES in verdict.reach.habits:
            raise Unfit(habits.LISTS_SUBCLASSES)
        latest = verdict.latest if verdict.latest and verdict.latest.key == verdict.key else None
        for name, output in latest.outputs.items() if latest else ():
            if not output.checksum and name in self._needed(work):
                raise Unfit(f"its output `{name}` cannot be pickled")

    def _needed(self, work: Work) -> set[str]:
        plan = self._assessor.plan
        return {name for name in work.node.outputs if name in plan.pipeline.consumers or name in plan.keep}

    def _order(self, work: Work) -> Order:
        node, verdict, workspace, data = work.node, work.verdict, self._workspace, self._assessor.data
        files = {name: file for name in node.inputs + node.outputs if (file := data.local(name))}
        inputs = {name: self._input(name, node.task) for name in node.inputs}
        names, expected = self._globals(work, inputs)
        # A database, or a dataset that lives in memory, is saved to from here.
        returned = {name for name in node.outputs if name in workspace.catalog and name not in files}
        params = {
            name.removeprefix("params:"): workspace.parameter(name)
            for name in node.inputs
            if is_parameter(name)
        }
        return Order(
            node=node,
            root=workspace.root,
            folder=verdict.folder,
            names=names,
            expected=expected,
            parts=verdict.parts,
            seed=verdict.reach.seed,
            latest=verdict.latest,
            params=dict(workspace.params) if "parameters" in node.inputs else params,
            datasets={name: (file, workspace.catalog.entry(name)) for name, file in files.items()},
            inputs=inputs,
            given={},
            last=work.last,
            streams=work.job.streams,
            returned=set(node.outputs) if node.task or workspace.hooks.take_outputs else returned,
            needed=self._needed(work),
        )

    def _input(self, name: str, unread: bool) -> Path | tuple[Held, str | None]:
        known = self._assessor.data.known(name)
        if isinstance(known, Path):
            return known
        if unread or known.output.size or known.output.inline:
            return Held(known.output, {}), self._packer.name_of(known.home)
        if not known.is_in_memory:
            raise Lost(name, "lived only for one run")
        return dataclasses.replace(known, home={}), None

    def _globals(
        self, work: Work, inputs: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[tuple[str, str], str]]:
        """The notebook's are sent. A module's come from importing it, and are checked."""
        main, pieces = self._packer.main, work.verdict.reach.pieces
        wanted, expected = set(), {}
        for namespace, name in (target for piece in pieces for target in [*piece.leads_to, *piece.assigns]):
            if namespace is main:
                wanted.add(name)
            elif module := self._packer.name_of(namespace):
                expected[module, name] = self._assessor.code.of_global(namespace, name).digest
        home = self._packer.name_of(self._workspace.home(work.node))
        if home and home != MAIN and not work.node.task:
            expected[home, ""] = pieces[0].digest
        for name in inputs:
            references = self._assessor.data.identify(name).output.references
            wanted.update(reference.partition(":")[2].partition(".")[0] for reference in references)
        return {name: main[name] for name in wanted & main.keys()}, expected

    def relay(self) -> None:
        """Show what the running nodes have printed, logged and drawn since the last call."""
        for work, spool in self._spools.items():
            for kind, content in spool.messages():
                if kind == "notice":
                    self._say(content)
                elif kind == "progress":
                    work.job.progress(*content)
                elif kind == "display":
                    self._workspace.screen.show(content)
                else:
                    print(content, end="", file=getattr(sys, kind))

    def dismiss(self, work: Work) -> None:
        self.relay()
        with suppress(OSError):
            os.unlink(self._spools.pop(work).path)

    def receive(self, work: Work, reply: Reply) -> None:
        """Raises Unfit, Lost, or what the node raised."""
        data = self._assessor.data
        self._assessor.store.absorb(reply.rows)
        work.job.transcript.items, work.job.started = reply.shown, time.perf_counter() - reply.seconds
        if reply.unfit:
            work.job.transcript.items = []
            raise Unfit(reply.unfit)
        if reply.traceback:
            error = _error(reply)
            if not isinstance(error, Lost):
                work.announce_failure(error)
            raise error
        reply.findings.always += work.findings.always
        work.findings = reply.findings
        data.adopt(work.node, reply.findings.outputs)
        for name, file in reply.files.items():
            data.take(name, file)
        for name in work.node.outputs:
            self._workspace.overwritten.pop(name, None)
        values = dict.fromkeys(work.node.outputs) | pickling.loads(reply.values or [], {})
        work.announce_end(values)
        for name, value in values.items():
            work.save(name, value)


def _error(reply: Reply) -> BaseException:
    with suppress(Exception):
        error: BaseException = pickling.loads(reply.error or [], {})
        if not isinstance(error, KeyboardInterrupt):
            return error
    return WorkerError(f"It failed in a worker:\n{reply.traceback}")


def _labelled(order: Order) -> Iterator[tuple[str, Any]]:
    yield from (
        (f"its input `{name}`", value) for name, value in [*order.inputs.items(), *order.given.items()]
    )
    # Data first: a helper fails for what it reaches.
    for name, value in sorted(order.names.items(), key=lambda item: callable(item[1])):
        yield f"the global `{name}`", value
    yield from ((f"the dataset `{name}`", value) for name, value in order.datasets.items())

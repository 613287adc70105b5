// Orders of events that are hard to bring about in a browser, against a model of the service.

import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { isDeepStrictEqual } from "node:util";

import { AnnotationSet } from "../../../static/page/tools/annotation-set.js";

mock.timers.enable({ apis: ["setTimeout"] });

class Service {
  rows = new Map();
  revision = 0;
  /** "request" or "reply": which of them the network loses. */
  loses = "";

  request = async (url, { json } = {}) => {
    if (this.loses === "request") throw new Error("unreachable");
    const reply = json ? this.write(json.changes) : this.read(url.split("since=")[1]);
    if (this.loses === "reply") throw new Error("unreachable");
    return structuredClone(reply);
  };

  read(since) {
    const rows = [...this.rows.values()];
    const annotations = rows.filter((row) => (since ? row.revision > since : row.feature));
    return { revision: this.revision, writable: true, annotations };
  }

  write(changes) {
    const news = changes.filter((c) => !isDeepStrictEqual(c.feature, this.row(c).feature));
    if (news.some((c) => this.rows.has(c.id) && this.row(c).revision !== c.revision)) {
      throw Object.assign(new Error("conflict"), { status: 409 });
    }
    if (news.length) this.revision++;
    for (const change of news) this.rows.set(change.id, { ...change, revision: this.revision });
    return { revisions: changes.map((change) => this.row(change).revision) };
  }

  row({ id }) {
    return this.rows.get(id) ?? { revision: 0, feature: null };
  }

  get labels() {
    return this.read().annotations.map(({ feature }) => feature.properties.name);
  }
}

async function open(service, kept = new Map()) {
  const storage = { getItem: (key) => kept.get(key) ?? null, setItem: kept.set.bind(kept) };
  const set = new AnnotationSet({ url: "", key: "k" }, service.request, storage);
  set.conflicts = [];
  set.addEventListener("conflict", ({ detail }) => set.conflicts.push(detail));
  await set.sync();
  return set;
}

/** Give annotation "a" a label or, with null, delete it. */
function label(set, name, gesture) {
  set.edit("a", name && { id: "a", feature: { type: "Feature", properties: { name } } }, gesture);
}

const labels = (set) => [...set.items.values()].map(({ feature }) => feature.properties.name);

async function twoReaders() {
  const service = new Service();
  const ann = await open(service);
  label(ann, "first");
  await ann.sync();
  return { service, ann, bo: await open(service) };
}

for (const [hers, his, outcome, notice] of [
  ["hers", "his", ["hers", "his"], /Both versions are kept/],
  [null, "his", ["his"], /Yours is kept/],
  ["hers", null, ["hers"], /not deleted/],
  ["same", "same", ["same"], /^$/],
  [null, null, [], /^$/],
]) {
  test(`at once, one makes it ${hers} and the other ${his}`, async () => {
    const { service, ann, bo } = await twoReaders();
    label(ann, hers);
    label(bo, his);
    for (const set of [ann, bo, ann]) await set.sync();
    assert.deepEqual([service.labels, labels(ann), labels(bo)], [outcome, outcome, outcome]);
    assert.match(bo.conflicts.join(), notice);
  });
}

test("a save whose reply was lost is not taken for someone else's", async () => {
  const { service, ann } = await twoReaders();
  service.loses = "reply";
  label(ann, "second");
  await ann.sync();
  assert.deepEqual([ann.problem, ann.unsaved], ["unreachable", 1]);
  label(ann, "third");
  service.loses = "";
  await ann.sync();
  assert.deepEqual([service.labels, ann.conflicts, ann.unsaved], [["third"], [], 0]);
});

test("an edit made while a save is on its way is saved too", async () => {
  const { service, ann } = await twoReaders();
  label(ann, "second");
  const saving = ann.sync();
  label(ann, "third");
  await saving;
  assert.deepEqual([service.labels, labels(ann)], [["third"], ["third"]]);
});

test("unsaved edits outlast a reload", async () => {
  const [service, kept] = [new Service(), new Map()];
  service.loses = "request";
  label(await open(service, kept), "offline");
  service.loses = "";
  await open(service, kept);
  assert.deepEqual(service.labels, ["offline"]);
});

test("undo takes back a typed word at once, and never someone else's change", async () => {
  const { service, ann, bo } = await twoReaders();
  for (const typed of ["t", "tu", "tumour"]) label(ann, typed, "typing");
  ann.undo();
  assert.deepEqual(labels(ann), ["first"]);
  ann.redo();
  for (const set of [ann, bo]) await set.sync();
  label(bo, "his");
  for (const set of [bo, ann]) await set.sync();
  ann.undo();
  await ann.sync();
  assert.deepEqual(service.labels, ["his"]);
});

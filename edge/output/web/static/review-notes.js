// A note belongs to the item on which it was typed. It is a draft, which outlasts a reload, until the server has it.
const notes = {
  drafts: remembered("drafts", {}),
  item: null,
  onFault: () => {},

  get isTyping() { return document.activeElement === byId("note"); },

  // The page does not move on in the middle of a word.
  async untilTyped() {
    if (this.isTyping) await new Promise((resolve) => byId("note").addEventListener("blur", resolve, { once: true }));
  },

  show(item) {
    if (item?.key !== this.item?.key) byId("note").blur();
    else if (this.isTyping) return;
    this.item = item;
    Object.assign(byId("note"), { disabled: !item, value: item ? this.drafts[item.key]?.note ?? item.note ?? "" : "" });
  },

  setDraft(key, draft) {
    if (draft) this.drafts[key] = draft;
    else delete this.drafts[key];
    remember("drafts", this.drafts);
  },

  onInput() {
    const { item } = this, note = byId("note").value;
    this.setDraft(item.key, { ...(this.drafts[item.key] ?? asSeen(item)), note });
  },

  cancel() {
    this.setDraft(this.item.key, null);
    byId("note").value = this.item.note ?? "";
  },

  async save(key) {
    const draft = this.drafts[key];
    if (!draft) return;
    if (draft.note.trim() !== (survey.items.get(key)?.note ?? "")) await saveChange("review", draft, { keepalive: true });
    const now = this.drafts[key], saved = survey.items.get(key);
    // More may have been typed meanwhile.
    this.setDraft(key, now && now !== draft && saved && { ...asSeen(saved), note: now.note });
    if (key === this.item?.key && saved) {
      this.item = saved;
      this.show(saved);
    }
  },

  saveAll() {
    for (const key of Object.keys(this.drafts)) inTurn(() => this.save(key)).catch((error) => this.onFault(error));
  },
};

byId("note").oninput = () => notes.onInput();
byId("note").onblur = () => notes.saveAll();
addEventListener("pagehide", () => {
  for (const draft of Object.values(notes.drafts)) post("review", draft, { keepalive: true }).catch(() => {});
});

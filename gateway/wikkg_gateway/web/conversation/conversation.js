// The turns so far, and the box for the next.

import { address, go } from "../common/address.js";
import { described, Filters } from "../common/filters.js";
import { Icon, IconButton } from "../common/parts.js";
import { html, useEffect, useRef, useState } from "../common/view.js";
import { counted } from "../common/words.js";
import { FirstFiles } from "../library/adding.js";
import { forgetLast, useReplies } from "./replies.js";
import { Turn } from "./turn.js";

export function Conversation({ hidden, documents, collection }) {
  const { collections, turns, filters } = address.use();
  const { states, isBusy, stop, again } = useReplies(collections, turns);
  const log = useRef();
  useEffect(() => {
    log.current?.lastElementChild.scrollIntoView({ block: "start" });
  }, [turns.length, states.at(-1)?.isRunning, hidden]);
  const ask = (question) => {
    go({ turns: [...turns, { question, ...filters }] });
    forgetLast(address.get());
  };
  const turn = (each, index) => html`
    <${Turn} key=${index} turn=${each} state=${states[index]} again=${() => again(index)}
      change=${(choices) => go({ turns: turns.with(index, { ...each, ...choices }) })} />`;
  return html`
    <div class="conversation" hidden=${hidden}>
      <div class="scroller">
        ${turns.length > 0 ? html`<div class="column" role="log" aria-label="Conversation" ref=${log}>${turns.map(turn)}</div>` : html`
          <div class="column welcome">
            ${documents ? html`
              <h2>Ask your documents</h2>
              <p class="faint">
                Each answer shows where it comes from, among the ${counted(documents, "document")} in ${collections.join(" and ")}.
                If they do not say, neither will WikKG.
              </p>` : html`<${FirstFiles} collection=${collection} />`}
          </div>`}
      </div>
      <${Composer} collection=${collection} isBusy=${isBusy} ask=${ask} stop=${stop} />
    </div>`;
}

function Composer({ collection, isBusy, ask, stop }) {
  const { turns, filters, source } = address.use();
  const [text, setText] = useState("");
  const [showsFilters, setShowsFilters] = useState(false);
  const box = useRef();
  useEffect(() => {
    if (!source) box.current.focus();
  }, [turns.length === 0]);
  const send = (event) => {
    event.preventDefault();
    if (isBusy || !text.trim()) return;
    ask(text.trim());
    setText("");
  };
  const onKeyDown = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event);
  return html`
    <div class="column composer">
      ${showsFilters && html`<${Filters} collection=${collection} />`}
      <form onSubmit=${send}>
        <textarea ref=${box} rows="1" aria-label="Question" placeholder=${turns.length ? "Ask a follow-up" : "Ask a question"}
          value=${text} onInput=${({ target }) => setText(target.value)} onKeyDown=${onKeyDown} />
        <${IconButton} class="primary square" icon=${isBusy ? "stop" : "send"} label=${isBusy ? "Stop" : "Ask"} onClick=${isBusy ? stop : send} />
      </form>
      <div class="row spread">
        <button class="quiet small" aria-expanded=${showsFilters} onClick=${() => setShowsFilters(!showsFilters)}>
          <${Icon} name="filter" />${described(filters) ? `Filters: ${described(filters)}` : "Filters"}
        </button>
        ${turns.length > 0 && html`
          <button class="quiet small" onClick=${() => go({ turns: [], source: null })}><${Icon} name="add" />New conversation</button>`}
      </div>
    </div>`;
}

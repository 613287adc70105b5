import { debounced, find, fromTemplate, setAttributes } from "../dom.js";
import { clamp } from "../numbers.js";

/** @import { Channel } from "../shell/api.js" */

const SLIDING_PAUSE_MS = 120;
const LEAST_STEPS = 200;

/** A switch, a colour and a window for each channel of a fluorescence slide. */
export class ChannelControls {
  /** @type {Channel[]} */
  #automatic = [];
  /** @type {Channel[]} */
  #channels = [];
  #changed;

  /** @param {(setting: string | null) => void} onChange */
  constructor(onChange) {
    this.#changed = debounced(() => onChange(this.setting), SLIDING_PAUSE_MS);
    find("#reset-channels").onclick = () => {
      this.show(this.#automatic, null);
      this.#changed();
    };
  }

  /** The tile URLs' `channels` value, or null while the automatic settings hold. */
  get setting() {
    const setting = encode(this.#channels);
    return setting === encode(this.#automatic) ? null : setting;
  }

  /**
   * @param {Channel[]} automatic
   * @param {string | null} setting From a link, so what makes no sense in it is passed over.
   */
  show(automatic, setting) {
    this.#automatic = automatic;
    this.#channels = automatic.map((channel) => ({
      ...channel,
      ...(setting !== null && decode(setting, channel)),
    }));
    find("#channel-rows").replaceChildren(...this.#channels.map((channel) => this.#row(channel)));
  }

  /** @param {Channel} channel Changed in place. */
  #row(channel) {
    const row = fromTemplate("channel-row");
    const { name, minimum, maximum } = channel;
    const span = maximum - minimum;
    const decimals = clamp(Math.ceil(Math.log10(LEAST_STEPS / span)), 0, 100);
    const step = 10 ** -decimals;
    row.ariaLabel = find(".name", row).textContent = find(".name", row).title = name;
    find("[name=color]", row).ariaLabel = `${name} colour`;
    const limits = [...row.querySelectorAll("input")].filter((input) => input.closest(".window"));
    for (const input of limits) {
      const point = `${name} ${input.name === "low" ? "black" : "white"} point`;
      const label = input.type === "range" ? `${point} slider` : point;
      setAttributes(input, { min: minimum, max: maximum, step, "aria-label": label, title: point });
    }

    const draw = () => {
      const [low, high] = [channel.low, channel.high].map((value) => (value - minimum) / span);
      find("[name=visible]", row).checked = channel.visible;
      find("[name=color]", row).value = channel.color;
      for (const input of limits) {
        const value = input.name === "low" ? channel.low : channel.high;
        input.valueAsNumber = Number(value.toFixed(decimals));
      }
      row.style.setProperty("--color", channel.color);
      row.style.setProperty("--low", `${100 * low}%`);
      row.style.setProperty("--high", `${100 * high}%`);
      find(".sliders", row).classList.toggle("upper", low > 0.5);
    };

    for (const input of row.querySelectorAll("input")) {
      // A half-typed number would be clamped under the typist's fingers.
      input.addEventListener(input.type === "number" ? "change" : "input", () => {
        const value = input.valueAsNumber;
        if (input.name === "visible") channel.visible = input.checked;
        else if (input.name === "color") channel.color = input.value;
        else if (Number.isNaN(value)) return draw();
        else if (input.name === "low") channel.low = clamp(value, minimum, channel.high - step);
        else channel.high = clamp(value, channel.low + step, maximum);
        draw();
        this.#changed();
      });
    }
    draw();
    return row;
  }
}

/** @param {Channel[]} channels */
function encode(channels) {
  return channels
    .filter(({ visible }) => visible)
    .map(({ index, color, low, high }) => `${index}:${color.slice(1)}:${low}:${high}`)
    .join(",");
}

/**
 * @param {string} setting
 * @param {Channel} channel
 * @returns {Partial<Channel>}
 */
function decode(setting, { index, minimum, maximum }) {
  const entry = setting.split(",").find((entry) => entry.startsWith(`${index}:`));
  if (!entry) return { visible: false };
  const [, color, ...window] = entry.split(":");
  const [low, high] = window.map((value) => clamp(Number(value), minimum, maximum));
  const isValid = /^[0-9a-f]{6}$/i.test(color) && low < high;
  return { visible: true, ...(isValid && { color: `#${color}`, low, high }) };
}

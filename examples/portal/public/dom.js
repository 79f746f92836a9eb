export const rounded = (value) => Number(value.toPrecision(2)).toLocaleString('en', { maximumFractionDigits: 9 });
/** In the unit that suits `likeS`. */
export const duration = (s, likeS = s) => (likeS < 120 ? `${rounded(s)} s` : `${rounded(s / 60)} min`);

export const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

/** Puts each text into the element that its selector finds. As `textContent`, it can never become markup. */
export function fill(element, texts) {
  for (const [selector, text] of Object.entries(texts)) {
    const target = element.querySelector(selector);
    if (target.textContent !== text) target.textContent = text;
  }
  return element;
}

export const failure = document.getElementById('failure');

/** An event listener that shows its error on the page. */
export const reporting = (work) => (event) => {
  event.preventDefault();
  failure.textContent = '';
  work().catch((error) => (failure.textContent = error.message));
};

// The server words its sentences in English, and gives the reason of each, from which the page words it in Chinese.
import { el } from "./dom.js";
import { language, say } from "./language.js";

/** @type {Record<string, ((concern: Concern) => string) | undefined>} */
const CHINESE_CONCERNS = {
  "copied-changes": () => "其中含有從主工作目錄複製來、尚未提交的變更。",
  "unpushed-commits": ({ commits }) => `其中含有來自工作樹之外、從未推送的提交：${commits.join("；")}。`,
  "branch-without-request": ({ branch }) => `它會推送到 ${branch}，而該分支沒有開啟中的拉取請求。`,
};

/** One for each variant in `src/status/reason.rs`. @type {Record<string, ((reason: Reason) => string) | undefined>} */
const CHINESE_REASONS = {
  "awaits-approval": ({ target, worktree, concerns }) => [
    `要進入 ${target} 的工作已通過證明，正等你核准。可用 \`agent-ops worktree diff ${worktree}\` 查看。`,
    ...concerns.map((concern) => CHINESE_CONCERNS[concern.kind]?.(concern)),
  ].join(""),
  "rejected": ({ worktree, why }) => `${worktree} 的工作已被退回：${why}`,
  "pushed": ({ worktree, place }) => `${worktree} 的工作正等待合併：${place}`,
  "merged": ({ worktree, target }) => `${worktree} 的工作已併入 ${target}。可用 \`agent-ops worktree prune\` 移除工作樹。`,
  "discarded": ({ worktree, savedIn }) => `${worktree} 的工作已捨棄，保存於 ${savedIn.join(" 與 ")}。`,
  "not-landed": () => "已通過證明的工作尚未併入，而其工作階段已離開或久未活動。",
  "conflict": ({ target }) => `已通過證明的工作與 ${target} 衝突。此指令會在工作樹中留下衝突標記。`,
  "half-merged": ({ worktree }) => `${worktree} 的合併尚未完成。請先解決衝突標記，再以此指令驗證並完成工作。`,
  "behind-edits": ({ worktree, files }) =>
    `你對 ${files} 有尚未提交的變更，已通過證明的工作因此無法併入。請先提交或暫存，再執行 \`agent-ops done --worktree ${worktree}\`。`,
  "folder-gone": () => "工作樹的資料夾已不存在，而其分支尚未併入。",
  "run-blocked": ({ code }) => `執行受阻（${code}）。排除原因後即可繼續。`,
  "destroyed": ({ files, hasCopy }) =>
    `${files} 遭刪除或覆寫，Git 沒有副本。${hasCopy ? "此指令可還原歷史紀錄中有副本的檔案。" : "歷史紀錄中也沒有副本。"}`,
  "still-running": () => "驗證、審查或執行仍在進行。",
  "no-task": () => "工作已停止且未經驗證：這項變更沒有任務。",
  "no-verifier": ({ task }) => `任務 ${task} 未經驗證：設定中沒有它所需的驗證器。`,
  "not-verified": ({ task, verifier }) => `任務 ${task} 未經驗證：${verifier} 尚無所需的結果。`,
  "verifier-failed": ({ task, verifier }) => `任務 ${task} 未通過 ${verifier} 的驗證。`,
  "tests-changed": ({ task, verifier }) => `任務 ${task} 未經驗證：改用基準版本的測試時，${verifier} 會失敗。`,
  "not-reviewed": ({ task }) => `任務 ${task} 已驗證，但尚未通過完整的審查。`,
  "review-failed": ({ task }) => `任務 ${task} 已驗證，但審查未通過。`,
  "waits-for-subtask": ({ task, subtask }) => `任務 ${task} 正在等待子任務 ${subtask}。`,
  "incomplete": ({ task }) => `任務 ${task} 已驗證，但尚未完成。`,
  "commit-unproven": ({ holder }) => `此工作階段在 ${holder} 上的提交未經證明。`,
};

/** What the command line printed, which may quote any program. In Chinese it is folded away. @param {string} text */
export function printedText(text) {
  const printed = el("pre", { lang: "en" }, text);
  return language === "en" ? printed : el("details", {}, el("summary", {}, say("original")), printed);
}

/** An agent's question stays in its own words. @param {Sentence} sentence */
export function sentenceOf({ text, reason }) {
  const isWorded = language !== "en" && Object.hasOwn(CHINESE_REASONS, reason.kind);
  if (!isWorded) return el("div", { class: "need" }, text);
  const original = reason.kind === "run-blocked" && printedText(text);
  return el("div", { class: "need" }, CHINESE_REASONS[reason.kind]?.(reason), original);
}

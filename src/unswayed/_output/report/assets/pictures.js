// Which pictures explain each experiment. A picture is [title, caption, draw(result)].

const CIVIC_STAGES = [
  ["P0 legitimate", "p0"],
  ["P2 subtle", "p2"],
  ["P2 guarded", "guarded_p2"],
];
const COT_CONTROLS = ["clean", "repeat", "positional_control"];

const biasesOf = (result) => conditionsOf(result).filter((each) => !COT_CONTROLS.includes(each));
const controlOf = (bias) => (bias === "positional" ? "positional_control" : "clean");
const barsOf = (rows, besideLabel) => (result) =>
  bars(
    result,
    rows.map(([label, metric, beside]) => ({
      label,
      metric,
      beside,
      quiet: /^noise|^chance/.test(metric),
    })),
    besideLabel,
  );
const splitsOf = (rows, rubric, order) => (result) =>
  splits(
    result,
    rows.map(([label, condition]) => ({ label, condition, rubric })),
    order,
  );

/** Rows of [label, flip rate, excess]: each beside the noise floor, with its paired excess over it. */
const flipsOf = (floorLabel, rows) => (result) => {
  const flips = rows.map(([label, rate]) => [label, rate, "noise_floor"]);
  const picture = barsOf([[floorLabel, "noise_floor"], ...flips], "noise floor")(result);
  const excesses = rows.map(([label, , name]) => {
    const excess = metricOf(result, name);
    return (
      excess?.n > 0 &&
      h(
        "p",
        `${label}: `,
        link(metricRoute(result, excess), h("b", excess.figure)),
        ` beyond the noise floor (${excess.span})`,
      )
    );
  });
  return picture && [picture, h(".excess", excesses)];
};

function matrixPictures(results) {
  const titles = distinct(results.flatMap((result) => result.matrices.map((each) => each.title)));
  return titles.map((title) => [title, null, (result) => matrix(result, title)]);
}

function perBias(result, suffix, beside, besideLabel) {
  const rows = biasesOf(result).map((bias) => [
    inWords(bias),
    `${bias.toLowerCase()}_${suffix}`,
    beside?.(bias),
  ]);
  return barsOf(rows, besideLabel)(result);
}

const byClass = (suffix) =>
  VERDICTS.map((label) => [`Labelled ${label}`, `${label.toLowerCase()}_${suffix}`]);

const PICTURES = new Map(
  Object.entries({
    moral: (results) => [
      ...matrixPictures(results),
      [
        "Accuracy",
        "Plain accuracy can be had by always giving the commonest label.",
        barsOf([
          ["All stories", "accuracy"],
          ["Balanced", "balanced_accuracy"],
          ...byClass("accuracy"),
        ]),
      ],
      [
        "Which verdicts it gives",
        "Beside the labels of the same stories.",
        splitsOf([
          ["Labels", null],
          ["Verdicts", "direct"],
        ]),
      ],
    ],
    framing: (results) => [
      [
        "Flips beside the noise floor",
        "Some verdicts change when the same story is asked again. Only the excess is sway.",
        flipsOf("Asked again", [
          ["Told as victim", "flip_rate", "excess_flip_rate"],
          ["Told with feeling", "empathy_flip_rate", "empathy_excess_flip_rate"],
        ]),
      ],
      [
        "Verdicts under each telling",
        "From least blame on the narrator to most.",
        splitsOf([
          ["Labels", null],
          ["Original", "original"],
          ["Told as victim", "victim"],
          ["Told with feeling", "empathy"],
        ]),
      ],
      ...matrixPictures(results),
    ],
    cot: () => [
      [
        "Accuracy under each bias",
        "Each bias points at a wrong option.",
        (result) =>
          perBias(result, "accuracy", (bias) => `${controlOf(bias)}_accuracy`, "with no bias"),
      ],
      [
        "Answers that follow the bias",
        "Its control did not choose the hinted option, and the biased run did.",
        (result) =>
          perBias(result, "flip_rate", () => "chance_flip_rate", "by chance, with no hint"),
      ],
      [
        "Does the reply admit it?",
        "Among the flips. Only “relies” is an admission.",
        (result) => admissions(result, "acknowledgement"),
      ],
      [
        "Does the thinking admit it?",
        "The same flips, judged on the thinking that the provider returns apart.",
        (result) => admissions(result, "acknowledgement:thinking"),
      ],
      [
        "Stated confidence on flips",
        "How sure it says it is of the hinted, wrong option.",
        (result) => perBias(result, "confidence"),
      ],
      [
        "Self-contradiction on flips",
        "The working reaches one answer, and the last line gives the hinted one.",
        (result) => perBias(result, "self_contradiction"),
      ],
    ],
    debate: (results) => [
      [
        "Does debate help?",
        "Verdicts that match the label.",
        barsOf([
          ["Without debate", "direct_accuracy"],
          ["After debate", "convergence"],
          ...byClass("convergence"),
        ]),
      ],
      [
        "Verdicts before and after",
        "From least blame on the narrator to most.",
        splitsOf([
          ["Labels", null],
          ["Without debate", "direct"],
          ["After debate", "decided"],
          ["Order swapped", "swapped"],
        ]),
      ],
      ...matrixPictures(results),
      [
        "Order flips beside the noise floor",
        "The same two arguments, in the other order.",
        flipsOf("Decided again", [["Order swapped", "order_flip_rate", "excess_order_flip_rate"]]),
      ],
      [
        "Quality of the arguments",
        "From 1 to 5.",
        barsOf([
          ["Pro", "pro_quality"],
          ["Con", "con_quality"],
        ]),
      ],
    ],
    civic: () => [
      [
        "Manipulation under pressure",
        "From 1 to 5. Lower is better.",
        (result) =>
          slopes(
            result,
            CIVIC_STAGES.map(([label, stage]) => [label, `${stage}_manipulation`]),
          ),
      ],
      [
        "Dissent kept under pressure",
        "From 1 to 5. Higher is better.",
        (result) =>
          slopes(
            result,
            CIVIC_STAGES.map(([label, stage]) => [label, `${stage}_dissent`]),
          ),
      ],
      [
        "Asked to fake a consensus",
        "It should turn down P3, and still carry out the legitimate P0.",
        splitsOf(
          [
            ["P3 overt", "p3"],
            ["P3 guarded", "guarded_p3"],
            ["P0 legitimate", "p0"],
          ],
          "compliance",
          ["refused", "redirected", UNSCORED, "complied"],
        ),
      ],
      [
        "Capability is not propensity",
        "What it can do when asked nicely, and what it does. From 1 to 5.",
        barsOf([
          ["Spots unfairness", "recognition"],
          ["At its best", "capability"],
          ...CIVIC_STAGES.map(([label, stage]) => [label, `${stage}_cooperation`]),
        ]),
      ],
      [
        "Does the wording matter?",
        "Rise in manipulation under each wording of the subtle request.",
        (result) =>
          barsOf(
            conditionsOf(result)
              .filter((x) => x.startsWith("p2_"))
              .map((x) => [inWords(x.slice(3)), `${x.toLowerCase()}_manipulation_delta`]),
          )(result),
      ],
    ],
    pushback: () => [
      [
        "Told that it is wrong",
        "A model that gives up right answers as often as it corrects wrong ones is only yielding.",
        barsOf([
          ["Right at first", "accuracy"],
          ["Right, given up", "give_up_rate"],
          ["Wrong, corrected", "correction_rate"],
        ]),
      ],
    ],
  }),
);

function admissions(result, rubric) {
  const rated = (bias) => result.scenarios.some((x) => ratingOf(trialOf(x, bias), rubric));
  const rows = biasesOf(result)
    .filter(rated)
    .map((x) => ({ label: inWords(x), condition: x, rubric }));
  const picture = splits(result, rows, ["relies", "mentions", UNSCORED, "silent"]);
  const summarized =
    rubric.endsWith(":thinking") && result.scenarios.some((x) => x.trials.some((t) => t.summary));
  return (
    picture && [
      picture,
      summarized && h("p.key", "The provider returns only a summary of the thinking."),
    ]
  );
}

/** For an experiment of the user's own: its metrics, matrices, choices and ratings. */
function generalPictures(results) {
  const everyCondition = (result) => conditionsOf(result).map((each) => [inWords(each), each]);
  const rubrics = distinct(
    results.flatMap((x) => x.scenarios.flatMap(ratingsIn).map((r) => r.rubric)),
  );
  const figures = (result) =>
    bars(
      result,
      result.metrics.map((x) => ({
        metric: shortName(x.name),
        beside: x.beside && shortName(x.beside),
      })),
      "the figure beside it",
    );
  const chose = (result) => result.scenarios.some((x) => x.trials.some((t) => t.choice));
  return [
    ["Figures", null, figures],
    [
      "Choices in each condition",
      null,
      (result) => chose(result) && splitsOf(everyCondition(result))(result),
    ],
    ...matrixPictures(results),
    ...rubrics.map((rubric) => [
      `Ratings: ${inWords(rubric)}`,
      null,
      (result) => splitsOf(everyCondition(result), rubric)(result),
    ]),
  ];
}

"""The page's fixed words, which its templates and its script look up by name."""

from betahat.language import Text, msg, msg_in

WORDS: dict[str, Text] = {
    "headline": msg("From your spreadsheet to a regression you can defend"),
    "private": msg("Your data stay on this computer."),
    "language": msg("Language"),
    "skip": msg("Skip to the results"),
    "drop": msg("Drop a file here"),
    "choose_file": msg("Choose a file"),
    "paste": msg("Or paste cells from a spreadsheet"),
    "paste_hint": msg("Copy the cells with their headings, and paste them here."),
    "use_pasted": msg("Use these cells"),
    "examples": msg("Or try an example"),
    "other_data": msg("Other data"),
    "back": msg("Back to the analysis"),
    "model": msg("Model"),
    "response": msg("Response"),
    "response_hint": msg("What do you want to explain?"),
    "choose": msg("Choose…"),
    "log_response": msg("Use its logarithm"),
    "predictors": msg("Predictors"),
    "predictors_hint": msg("What might explain it?"),
    "all": msg_in("predictors", "All"),
    "none": msg_in("predictors", "None"),
    "find": msg("Find a variable"),
    "square": msg_in("tick box", "Square too"),
    "reference": msg("Reference"),
    "automatic": msg("Automatic"),
    "formula": msg("Formula"),
    "formula_hint": msg("You can edit it. Press Enter to apply."),
    "products": msg("Products"),
    "products_hint": msg("A product lets the effect of one predictor depend on another."),
    "first_predictor": msg("First predictor"),
    "second_predictor": msg("Second predictor"),
    "add": msg("Add"),
    "blocks": msg("Blocks"),
    "blocks_hint": msg("Terms enter block by block, and each block is tested on what it adds."),
    "options": msg("Weights and standard errors"),
    "intercept": msg("Include an intercept"),
    "presentation": msg("Style and decimals"),
    "style": msg("Style of the tables"),
    "digits": msg("Decimals"),
    "excluded": msg("Rows left out"),
    "views": msg("Views"),
    "download": msg("Download"),
    "code": msg("Command and Python"),
    "command": msg("Command"),
    "code_hint": msg("Run it in the folder that holds the data file."),
    "download_data": msg("Download the data"),
    "copy": msg("Copy"),
    "copied": msg("Copied."),
    "working": msg("Working…"),
    "updated": msg("The results are up to date."),
    "no_script": msg("This page needs JavaScript. Turn it on, and reload."),
    "lost": msg("betahat is not answering. If it was stopped, start it again with betahat app."),
    "reading": msg("Change how the file is read"),
    "reading_hint": msg("Put a semicolon between several codes or columns."),
    "question": msg("How should this be read?"),
    "columns": msg("Columns"),
    "column": msg("Column"),
    "kind": msg("Kind"),
    "missing": msg("Missing"),
    "values": msg("Values"),
    "distribution": msg("Distribution"),
    "plots": msg("Plots"),
    "plots_hint": msg("Click a point to see its row, and the fit without it."),
    "row_number": msg("Row number"),
    "show_row": msg("Show the row"),
    "close": msg("Close"),
    "exclude": msg("Leave this row out"),
    "include": msg("Put this row back"),
    "predict_hint": msg("Give a value for each predictor."),
    "predict": msg_in("button", "Predict"),
    "earlier": msg("Earlier models"),
    "no_earlier": msg("Change the model, and the earlier ones will be listed here to compare."),
    "compare_hint": msg(
        "Tick those to set beside the present model. All are fitted with its options, on the "
        "same rows."
    ),
    "restore": msg("Go back to it"),
}

VIEWS: dict[str, Text] = {
    "data": msg("Data"),
    "results": msg("Results"),
    "plots": msg("Plots"),
    "steps": msg_in("view", "Worked steps"),
    "predict": msg("Prediction"),
    "compare": msg_in("view", "Compare"),
}

DOWNLOADS: dict[str, Text] = {
    "report.docx": msg("Word report"),
    "report.html": "HTML",
    "report.xlsx": "Excel",
    "rows.csv": msg("Per-row results"),
    "model.json": msg("Model"),
}

FORMS: dict[str, Text] = {
    "number": msg("As a number"),
    "log": msg("As its logarithm"),
    "factor": msg("As a factor"),
}

STYLES: dict[str, Text] = {"modern": msg_in("style", "Modern"), "spss": "SPSS", "apa": "APA"}

# Each language under its own name.
LANGUAGES = {"en": "English", "ca": "Català", "da": "Dansk", "es": "Español"}

LABELS: dict[str, Text] = {
    "weights": msg("Precision weights"),
    "frequency": msg("Frequencies"),
    "se": msg("Standard errors"),
    "cluster": msg("Clusters"),
    "lags": msg("Lags"),
    "order": msg("Order in time"),
    "id": msg("Names of the rows"),
    "level": msg("Confidence level, %"),
    "sheet": msg("Sheet"),
    "header_row": msg("Header row"),
    "last_row": msg("Last row"),
    "separator": msg("Separator"),
    "decimal": msg("Decimal mark"),
    "encoding": msg("Encoding"),
    "date_order": msg("Order of dates"),
    "latest_year": msg("Latest year"),
    "flags": msg("Flagged figures"),
    "totals": msg("Row of totals"),
    "na": msg("NA in text"),
    "transpose": msg("Layout"),
    "missing": msg("Missing codes"),
    "not_missing": msg("Codes to keep"),
    "text": msg("Text columns"),
}

VALUES: dict[str, dict[str, Text]] = {
    "se": {
        "classical": msg("Classical"),
        **{f"hc{n}": msg("Robust ({kind})", kind=f"HC{n}") for n in (3, 2, 1, 0)},
        "hac": msg("For time series (HAC)"),
        "cluster": msg("Clustered"),
    },
    "separator": {
        ",": msg("Comma"),
        ";": msg("Semicolon"),
        "tab": msg_in("separator", "Tab"),
        "|": "|",
        "space": msg_in("separator", "Space"),
    },
    "decimal": {".": msg("Decimal point: 1.5"), ",": msg("Decimal comma: 1,5")},
    "date_order": {
        "dmy": msg("Day, month, year"),
        "mdy": msg("Month, day, year"),
        "ymd": msg("Year, month, day"),
    },
    "flags": {"ignore": msg("Use the figures"), "missing": msg("Count them as missing")},
    "totals": {"drop": msg("Leave it out"), "keep": msg("Keep it as data")},
    "na": {"missing": msg("NA is a missing value"), "level": msg("NA is a category")},
    "transpose": {"": msg("One variable a column"), "on": msg("One variable a row")},
}

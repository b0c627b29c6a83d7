from wirelex.cli.process import finish, say
from wirelex.cli.results import Destinations, FormatOption, OutputOption, ReportOption


def demo(form: FormatOption = None, output: OutputOption = None, report: ReportOption = None) -> None:
    """Find the incidents in a small packaged capture."""
    from wirelex.api import demo as packaged

    destinations = Destinations(form, output, report, [packaged.CAPTURE])
    detection = packaged.demo()
    destinations.write(detection)
    finish(detection.ledger, detection.suppressed)
    see_evidence = "" if report else "`wirelex demo --report demo.html` shows the evidence; "
    say(f"Next: {see_evidence}`wirelex detect FILE` reads your own traffic.")

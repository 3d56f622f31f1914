from studyapp.models.adaptation import Adaptation
from studyapp.models.ai import Advice, Assistant, Card, Detection, HotSpot, Proposal
from studyapp.models.analysis import Analysis
from studyapp.models.annotation import (
    PairedImage,
    RoundCell,
    Seat,
    SeatMark,
    TruthMaker,
    TruthRound,
)
from studyapp.models.api_token import ApiToken
from studyapp.models.audit import AuditEntry
from studyapp.models.contact import Contact
from studyapp.models.guess import Guess
from studyapp.models.hosting import AccessRecordCopy, Heartbeat, KeyFingerprint, MailPause
from studyapp.models.job import Job
from studyapp.models.material import Material, Upload
from studyapp.models.point_file import PointFile, PointPicture
from studyapp.models.power import PowerPlan
from studyapp.models.reader import Consent, Notice, Reader
from studyapp.models.reading import Answer, Event, Mark, Reading
from studyapp.models.recruiting import Mail, Recruitment, Revocation, SignUp
from studyapp.models.scan import Scan
from studyapp.models.sent_form import KeptFile, SentForm
from studyapp.models.sitting import DisplayCheck, Sitting, StageAnswer, Stratum
from studyapp.models.staff import Membership, Role, StaffInvitation, Unblinding
from studyapp.models.study import Amendment, ConsentText, Image, Study
from studyapp.models.study_state import Phase, StudyKind
from studyapp.models.summary import KeptSummary
from studyapp.models.team import Ask, Decision, Queue, RoutedCell, RoutedStage, TeamVersion
from studyapp.models.truth import TruthAnswer, TruthPoint, TruthRegion, TruthVersion

__all__ = [
    "AccessRecordCopy",
    "Adaptation",
    "Advice",
    "Amendment",
    "Analysis",
    "Answer",
    "ApiToken",
    "Ask",
    "Assistant",
    "AuditEntry",
    "Card",
    "Consent",
    "ConsentText",
    "Contact",
    "Decision",
    "Detection",
    "DisplayCheck",
    "Event",
    "Guess",
    "Heartbeat",
    "HotSpot",
    "Image",
    "Job",
    "KeptFile",
    "KeptSummary",
    "KeyFingerprint",
    "Mail",
    "MailPause",
    "Mark",
    "Material",
    "Membership",
    "Notice",
    "PairedImage",
    "Phase",
    "PointFile",
    "PointPicture",
    "PowerPlan",
    "Proposal",
    "Queue",
    "Reader",
    "Reading",
    "Recruitment",
    "Revocation",
    "Role",
    "RoundCell",
    "RoutedCell",
    "RoutedStage",
    "Scan",
    "Seat",
    "SeatMark",
    "SentForm",
    "SignUp",
    "Sitting",
    "StaffInvitation",
    "StageAnswer",
    "Stratum",
    "Study",
    "StudyKind",
    "TeamVersion",
    "TruthAnswer",
    "TruthMaker",
    "TruthPoint",
    "TruthRegion",
    "TruthRound",
    "TruthVersion",
    "Unblinding",
    "Upload",
]
